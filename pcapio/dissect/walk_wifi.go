package dissect

import "bytes"

func (w *walker) radiotap(b []byte) {
	const flagFCS, flagPadded = 0x10, 0x20
	if !w.has(8) {
		return
	}
	size := int(le16(b[2:]))
	if size < 8 {
		w.finish(Malformed)
		return
	}
	flags := radiotapFlags(part(b, 0, size))
	w.hasFCS, w.padded = flags&flagFCS != 0, flags&flagPadded != 0
	w.enter(size, wifi)
}

// radiotapFlags returns the second field, or 0 if there is none.
func radiotapFlags(b []byte) uint8 {
	const hasFlags = 1 << 1
	at, _ := radiotapLayout(b)
	if le32(b[4:])&hasFlags == 0 || at >= len(b) {
		return 0
	}
	return b[at]
}

// radiotapLayout returns the place of the flags, which follow the bitmaps of the
// fields that are present and an aligned 64-bit timer. It also returns the union of those bitmaps.
func radiotapLayout(b []byte) (flagsAt int, present uint32) {
	const hasTimer, hasMore = 1 << 0, 1 << 31
	at := 8
	for ; at <= len(b); at += 4 {
		bitmap := le32(b[at-4:])
		present |= bitmap
		if bitmap&hasMore == 0 {
			break
		}
	}
	if le32(b[4:])&hasTimer != 0 {
		at = roundUp(at, 8) + 8
	}
	return at, present
}

const prismSize = 144

// prism reads a Prism header. Drivers also use its link type for frames that
// have an AVS header, or none.
func (w *walker) prism(b []byte) {
	const avsMagic = 0x80211000
	if !w.has(4) {
		return
	}
	switch code := be32(b); {
	case code&^0xf == avsMagic:
		w.avs(b)
	case code == 0x41 || code == 0x44 || code == 0x41<<24 || code == 0x44<<24:
		w.enter(prismSize, wifi)
	default:
		w.next = wifi
	}
}

func (w *walker) avs(b []byte) {
	if !w.has(8) {
		return
	}
	if size := be32(b[4:]); size < 8 {
		w.finish(Malformed)
	} else {
		w.enter(int(size), wifi)
	}
}

func (w *walker) ppi(b []byte) {
	const flagAligned, fieldWifi, flagFCS = 1, 2, 1
	if !w.has(8) {
		return
	}
	size := int(le16(b[2:]))
	if size < 8 {
		w.finish(Malformed)
		return
	}
	if !w.skip(size) {
		return
	}
	for at := 8; at+14 <= size; {
		if le16(b[at:]) == fieldWifi {
			w.hasFCS = le16(b[at+12:])&flagFCS != 0
		}
		at += 4 + int(le16(b[at+2:]))
		if b[1]&flagAligned != 0 {
			at = roundUp(at, 4)
		}
	}
	w.byLinkType(le32(b[4:]))
}

// dropFCS takes the frame check sequence off the end. It is only called where
// no length excludes it, because a frame that was cut short has already lost it.
func (w *walker) dropFCS() {
	if w.hasFCS {
		w.end = max(w.at, min(w.end, len(w.frame)-fcsSize))
	}
}

// A wifiFrame is an 802.11 frame with its control field decoded.
type wifiFrame struct {
	control wifiControl
	bytes   []byte
}

// wifiControl is the frame control field, read as little-endian.
type wifiControl uint16

const (
	// The type, together with the protocol version, which must be 0.
	wifiTypeMask    wifiControl = 0x000f
	wifiManagement  wifiControl = 0x0000
	wifiControlType wifiControl = 0x0004
	wifiData        wifiControl = 0x0008

	wifiNoBody        wifiControl = 0x0040
	wifiQoS           wifiControl = 0x0080
	wifiToDS          wifiControl = 0x0100
	wifiFromDS        wifiControl = 0x0200
	wifiBothDS                    = wifiToDS | wifiFromDS
	wifiMoreFragments wifiControl = 0x0400
	wifiProtected     wifiControl = 0x4000
	wifiOrder         wifiControl = 0x8000
)

// Where an 802.11 header keeps its addresses and its sequence control field.
const (
	wifiAddress1 = 4
	wifiAddress2 = 10
	wifiAddress3 = 16
	wifiSequence = 22
	wifiAddress4 = 24
)

// wifiFrameOf reads the control field of b, which has at least two bytes.
func (w *walker) wifiFrameOf(b []byte) wifiFrame {
	if w.swapped {
		return wifiFrame{wifiControl(be16(b)), b}
	}
	return wifiFrame{wifiControl(le16(b)), b}
}

func (f wifiFrame) is(frameType wifiControl) bool { return f.control&wifiTypeMask == frameType }

// addressesEnd returns where a data frame's last address ends.
func (f wifiFrame) addressesEnd() int {
	if f.control&wifiBothDS == wifiBothDS {
		return wifiAddress4 + 6
	}
	return wifiAddress4
}

// headerSize returns the size of a data frame's header.
func (f wifiFrame) headerSize() int {
	switch f.control & (wifiQoS | wifiOrder) {
	case wifiQoS:
		return f.addressesEnd() + 2
	case wifiQoS | wifiOrder:
		return f.addressesEnd() + 6
	}
	return f.addressesEnd()
}

// addressOffsets returns where the source, destination and BSSID of a management or data
// frame are. A frame between two access points has no BSSID, and gets 0.
func (f wifiFrame) addressOffsets() (src, dst, bssid int) {
	if f.is(wifiData) {
		switch f.control & wifiBothDS {
		case wifiToDS:
			return wifiAddress2, wifiAddress3, wifiAddress1
		case wifiFromDS:
			return wifiAddress3, wifiAddress1, wifiAddress2
		case wifiBothDS:
			return wifiAddress4, wifiAddress3, 0
		}
	}
	return wifiAddress2, wifiAddress1, wifiAddress3
}

func (w *walker) wifi(b []byte) {
	const aggregate = 0x80
	if !w.has(2) {
		return
	}
	f := w.wifiFrameOf(b)
	encrypted := f.control&wifiProtected != 0 && !w.decrypted
	w.decrypted = false // frames inside tunnels are as they were sent
	if !f.is(wifiData) || f.control&wifiNoBody != 0 || encrypted {
		w.finish(NotIP)
		return
	}
	size := f.headerSize()
	if w.padded {
		size = roundUp(size, 4)
	}
	if !w.skip(size) {
		return
	}
	if f.control&wifiMoreFragments != 0 {
		w.dropFCS()
	}
	switch body := w.rest(); {
	case b[wifiSequence]&0xf != 0: // a later fragment has no headers
		w.finish(NotIP)
	case f.control&wifiQoS != 0 && b[f.addressesEnd()]&aggregate != 0 && !startsSNAP(body):
		w.next = wifiSubframe
	case f.repeatsAddresses(body):
		w.next = ethernet
	default:
		w.wifiBody()
	}
}

// repeatsAddresses reports whether body starts with an Ethernet header for the
// same ends, as some bridges send it.
func (f wifiFrame) repeatsAddresses(body []byte) bool {
	src, dst, _ := f.addressOffsets()
	return len(body) >= ethernetSize && !startsSNAP(body) &&
		bytes.Equal(body[:6], f.bytes[dst:dst+6]) && bytes.Equal(body[6:12], f.bytes[src:src+6])
}

// wifiSubframe enters one subframe of an aggregate (A-MSDU).
func (w *walker) wifiSubframe(b []byte) {
	if w.skip(ethernetSize) {
		w.clip(int(be16(b[12:])))
		w.wifiBody()
	}
}

// wifiBody finds the LLC header. A mesh control field before it is guessed from its
// bytes, since not every mesh station sets the bit that announces it.
func (w *walker) wifiBody() {
	w.next = llc
	if b := w.rest(); len(b) > 0 && b[0] <= 2 && startsSNAP(part(b, meshControlSize(b), 3)) {
		w.next = wifiMesh
	}
}

func meshControlSize(b []byte) int { return 6 + 6*int(b[0]) }
