package dissect

// inUDP returns the kind of tunnel that payload belongs to, or none. Any
// client may happen to use a tunnel's port, so the payload must look right too.
func (t Tunnel) inUDP(srcPort, dstPort uint16, payload []byte) kind {
	if len(payload) < 8 {
		return none
	}
	for _, port := range [...]uint16{dstPort, srcPort} {
		if k := t.kindAt(port); k != none && looksLike(k, payload) {
			return k
		}
	}
	// Teredo peers talk to each other on any port.
	const teredoPrefix = 0x20010000
	if isIPv6(payload) && fillsWithIP(payload) && (be32(payload[8:]) == teredoPrefix || be32(payload[24:]) == teredoPrefix) {
		return teredo
	}
	return none
}

// looksLike reports whether 8 or more bytes can be the start of a tunnel's data.
func looksLike(tunnel kind, b []byte) bool {
	const vxlanHasVNI, gtpVersion1, gtpUserData, tzspVersion, tzspLastData = 0x08, 0x30, 0xff, 1, 1
	switch tunnel {
	case vxlan:
		return b[0]&vxlanHasVNI != 0
	case geneve:
		return b[0]>>6 == 0
	case gtp:
		return b[0]&0xf0 == gtpVersion1 && b[1] == gtpUserData
	case teredo:
		return be16(b) <= teredoAuthentication || b[0]>>4 == 6
	case capwap:
		return b[0] == 0 // not encrypted
	case tzsp:
		return b[0] == tzspVersion && b[1] <= tzspLastData && b[2] == 0
	case l2tp:
		return looksLikeL2TPData(b)
	case mpls:
		return looksLikeMPLS(b)
	}
	return false
}

// looksLikeMPLS goes by what follows the labels, since they can be anything.
func looksLikeMPLS(b []byte) bool {
	for labels := 0; labels < maxHeaders && len(b) > 4; labels++ {
		isBottom := b[2]&1 != 0
		b = b[4:]
		if isBottom {
			return b[0] == 0x45 || b[0]>>4 == 6 || fillsWithIP(b) || looksLikeEthernet(b) || looksLikeEthernet(part(b, 4, len(b)))
		}
	}
	return false
}

// The functions below are given at least the 8 bytes that inUDP saw.

func (w *walker) vxlan(b []byte) {
	const hasNextProtocol = 0x04 // in the generic protocol extension
	w.skip(8)
	w.next = ethernet
	if b[0]&hasNextProtocol != 0 {
		w.byNextProtocol(b[3])
	}
}

func (w *walker) geneve(b []byte) {
	if w.skip(8 + 4*int(b[0]&0x3f)) {
		w.byEtherType(be16(b[2:]))
	}
}

func (w *walker) gtp(b []byte) {
	const hasOptionalFields, hasExtension = 0x07, 0x04
	w.skip(8)
	if length := be16(b[2:]); length != 0 {
		w.clip(int(length))
	}
	if b[0]&hasOptionalFields != 0 && !w.skip(4) {
		return
	}
	// Each extension ends in the type of the next.
	for b[0]&hasExtension != 0 && w.frame[w.at-1] != 0 {
		if !w.has(1) || !w.skip(4*max(int(w.frame[w.at]), 1)) {
			return
		}
	}
	w.byIPVersion()
}

// The indicators that may come before the packet in Teredo.
const (
	teredoOrigin         = 0
	teredoAuthentication = 1
	teredoOriginSize     = 8
)

func (w *walker) teredo(b []byte) {
	if !w.skip(teredoAuthenticationSize(b)) {
		return
	}
	b = w.rest()
	if len(b) >= 2 && be16(b) == teredoOrigin && !w.skip(teredoOriginSize) {
		return
	}
	w.byEtherType(typeIPv6)
}

func teredoAuthenticationSize(b []byte) int {
	if be16(b) != teredoAuthentication {
		return 0
	}
	return 13 + int(b[2]) + int(b[3])
}

// Flags in the first word of a CAPWAP header.
const (
	capwapNative    = 0x100
	capwapFragment  = 0x080
	capwapRadioMAC  = 0x010
	capwapKeepAlive = 0x008
)

func capwapSize(b []byte) int { return 4 * int(b[1]>>3) }

func (w *walker) capwap(b []byte) {
	flags := be32(b)
	size := capwapSize(b)
	if size < 8 || flags&capwapKeepAlive != 0 || flags&capwapFragment != 0 && be16(b[6:])>>3 != 0 {
		w.finish(NotIP)
		return
	}
	if flags&capwapNative == 0 {
		w.enter(size, ethernet)
		return
	}
	w.enter(size, wifi)
	// Cisco swaps the bytes of the control field, and others do not. The first
	// byte of a data frame has the type 2 and the version 0.
	inside := w.rest()
	w.padded = false
	w.swapped = len(inside) >= 2 && wifiControl(inside[0])&wifiTypeMask != wifiData &&
		(inside[0]&3 != 0 || wifiControl(inside[1])&wifiTypeMask == wifiData && inside[0] == 0)
}

// TZSP has a header of four bytes, and then tags up to an end mark.
const (
	tzspSize             = 4
	tzspPadding, tzspEnd = 0, 1
)

func (w *walker) tzsp(b []byte) {
	w.skip(tzspSize)
	for tag := uint8(tzspPadding); tag != tzspEnd; {
		if !w.has(1) {
			return
		}
		tag = w.frame[w.at]
		if !w.skip(tzspTagSize(w.rest())) {
			return
		}
	}
	w.padded, w.swapped = false, false
	switch be16(b[2:]) {
	case 1:
		w.next = ethernet
	case 18:
		w.next = wifi
	case 119:
		w.next = prism
	case 126:
		w.next = radiotap
	case 127:
		w.next = avs
	default:
		w.finish(NotIP)
	}
}

// tzspTagSize returns the size of the tag that b starts with.
func tzspTagSize(b []byte) int {
	switch {
	case b[0] <= tzspEnd:
		return 1
	case len(b) < 2:
		return 2
	}
	return 2 + int(b[1])
}
