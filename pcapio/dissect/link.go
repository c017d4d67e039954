package dissect

// MACs returns the addresses of the frame's own link header, never those inside
// a tunnel. The count is 2 for Ethernet, FDDI and 802.11 management and data
// frames, 1 if only src is known, as in a Linux cooked capture, and otherwise 0.
func MACs(linkType uint16, frame []byte) (src, dst [6]byte, count int) {
	if linkType == linkEthernet && len(frame) >= ethernetSize && !startsLikeWifiData(frame) {
		return [6]byte(frame[6:]), [6]byte(frame), 2
	}
	var w walker
	h := w.stepToLink(linkType, frame)
	switch b := w.bytes(h); {
	case h.kind == ethernet && len(b) >= ethernetSize:
		return [6]byte(b[6:]), [6]byte(b), 2
	case h.kind == fddi && len(b) >= fddiSize:
		return [6]byte(b[7:]), [6]byte(b[1:]), 2
	case h.kind == wifi && len(b) >= 2:
		return w.wifiMACs(w.wifiFrameOf(b))
	case len(cookedAddress(h.kind, b)) == 6:
		return [6]byte(cookedAddress(h.kind, b)), dst, 1
	}
	return src, dst, 0
}

func (w *walker) wifiMACs(f wifiFrame) (src, dst [6]byte, count int) {
	from, to, _ := f.addressOffsets()
	if !f.is(wifiManagement) && !f.is(wifiData) || len(f.bytes) < max(from, to)+6 {
		return src, dst, 0
	}
	src, dst = [6]byte(f.bytes[from:]), [6]byte(f.bytes[to:])
	// An aggregate has the BSSID where the far end would be, and names that end
	// in each subframe.
	if first := w.rest(); w.next == wifiSubframe && len(first) >= ethernetSize {
		if f.control&wifiFromDS != 0 {
			src = [6]byte(first[6:])
		}
		if f.control&wifiToDS != 0 {
			dst = [6]byte(first)
		}
	}
	return src, dst, 2
}

// BSSID returns the network that an 802.11 frame belongs to. Frames between two
// access points name none, and nor do most control frames.
func BSSID(linkType uint16, frame []byte) ([6]byte, bool) {
	const subtypeMask, powerSavePoll, contentionFreeEnd, contentionFreeEndAck = 0xf0, 0xa0, 0xe0, 0xf0
	var w walker
	h := w.stepToLink(linkType, frame)
	if h.kind != wifi || h.limit-h.start < 2 {
		return [6]byte{}, false
	}
	f := w.wifiFrameOf(w.bytes(h))
	at := 0
	switch subtype := f.control & subtypeMask; {
	case f.is(wifiManagement), f.is(wifiData):
		_, _, at = f.addressOffsets()
	case f.is(wifiControlType) && subtype == powerSavePoll:
		at = wifiAddress1
	case f.is(wifiControlType) && (subtype == contentionFreeEnd || subtype == contentionFreeEndAck):
		at = wifiAddress2
	}
	if at == 0 || len(f.bytes) < at+6 {
		return [6]byte{}, false
	}
	return [6]byte(f.bytes[at:]), true
}

// stepToLink begins a walk, and reads up to and including the first header that
// is not a preamble.
func (w *walker) stepToLink(linkType uint16, frame []byte) header {
	w.begin(linkType, frame, TunnelOuter)
	for w.isAtPreamble() {
		w.step()
	}
	return w.step()
}

// A Link describes what comes before a frame's outermost network header.
type Link struct {
	// Start is where the link header begins, after any radio or capture header.
	// Network is where the header that Type names begins.
	Start, Network uint32
	// Type is the EtherType of what the tags, labels and other link headers
	// carry, or its equivalent on a link that has other numbers. It is 0 if
	// there is none.
	Type uint16
	// Cut reports that the frame ends before it says what it carries.
	Cut bool

	typeCount, tagCount uint8
	types, tags         [maxHeaders]uint16
}

// Read describes frame, overwriting all of l.
func (l *Link) Read(linkType uint16, frame []byte) {
	*l = Link{}
	var w walker
	w.begin(linkType, frame, TunnelOuter)
	for w.isAtPreamble() {
		w.step()
	}
	l.Start = uint32(w.at)
	for {
		if w.etherType != 0 && int(l.typeCount) < len(l.types) {
			l.types[l.typeCount] = w.etherType
			l.typeCount++
		}
		if w.next == none || w.next == arp || w.next == ipv4 || w.next == ipv6 {
			break
		}
		w.etherType = 0 // so that it is set only if this header has one
		h := w.step()
		if id, ok := vlanOf(h.kind, w.bytes(h)); ok && int(l.tagCount) < len(l.tags) {
			l.tags[l.tagCount] = id
			l.tagCount++
		}
	}
	l.Type = w.etherType
	l.Network = uint32(w.at)
	l.Cut = w.stop == Malformed
}

// Types returns the EtherTypes passed, outermost first, up to the sixteenth. The
// slice points into l.
func (l *Link) Types() []uint16 { return l.types[:l.typeCount] }

// Tags returns the identifiers of the VLAN tags, outermost first, up to the
// sixteenth. The slice points into l.
func (l *Link) Tags() []uint16 { return l.tags[:l.tagCount] }
