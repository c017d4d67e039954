package dissect

// This file rewrites the headers that come before a network header.

func (r *rewriter) link(w *walker, h header) {
	b := w.bytes(h)
	own := b[:w.at-h.start]
	switch h.kind {
	case ethernet:
		r.macs(b, 0, 2)
	case fddi:
		r.macs(b, 1, 2)
	case cooked, cooked2:
		r.cooked(h.kind, b)
	case nflog:
		r.nflog(b)
	case pflog:
		r.pflog(own)
	case pktap:
		r.erase(part(own, pktapInterface, 24))
		r.erase(part(own, pktapCommand, 20))
		r.erase(part(own, pktapEffectiveCommand, len(own)))
	case erf:
		r.erf(own)
	case juniper:
		r.juniper(own)
	case ipoib:
		// The two global identifiers end the routing header. When it is not
		// filled in, the rest is whatever the buffer held.
		r.erase(part(b, 0, 8))
		r.hardware(b, 8, 16)
		r.hardware(b, 24, 16)
	case macsec:
		if len(b) > 0 && b[0]&macsecHasChannel != 0 {
			r.macs(b, macsecSize, 1)
		}
	case nsh:
		r.erase(part(own, nshSize, len(own)))
	case mpls:
		r.mpls(own)
	case wifi:
		r.wifi(w, h)
	case wifiMesh:
		r.macs(b, 6, meshControlSize(b)/6-1)
	case wifiSubframe:
		r.aggregate(w, h)
	case radiotap:
		r.radiotap(own)
	case prism:
		const deviceName = 8
		if len(own) == prismSize {
			r.erase(part(own, deviceName, 16))
		}
	case ppi:
		r.ppi(own)
	}
}

// endsWithItsDatagram reports whether an Ethernet frame clearly has no room for a frame
// check sequence, which saves computing one.
func endsWithItsDatagram(b []byte) bool {
	for b = part(b, 12, len(b)); len(b) >= 8; b = b[4:] {
		switch be16(b) {
		case typeIPv4:
			return 2+int(be16(b[4:]))+fcsSize > len(b)
		case typeIPv6:
			return 2+ipv6Size+int(be16(b[6:]))+fcsSize > len(b)
		case typeVLAN, typeQinQ:
		default:
			return false
		}
	}
	return true
}

// cooked rewrites the sender's address. On a tunnel device that is an IP address
// or the start of one, and the unused end of the field may hold stale bytes of
// another.
func (r *rewriter) cooked(k kind, b []byte) {
	const room = 8
	start := 6
	address := cookedAddress(k, b)
	if k == cooked2 {
		start = 12
	}
	mayBeIP := len(address) == 4 || len(address) == room
	if r.pseudonyms == nil {
		r.zero(MaskMAC, b, start, room)
		if mayBeIP {
			r.zero(MaskIP, b, start, room)
		}
		return
	}
	if len(address) > 0 && (b[start-1] == 4 || b[start-1] == 16) {
		r.ip(address, 0, room)
	} else {
		r.hardware(address, 0, room)
	}
	r.clear(part(b, start+len(address), room-len(address)))
}

func (r *rewriter) nflog(b []byte) {
	attribute := func(kind uint16) []byte {
		start, size := nflogAttribute(b, kind)
		return part(b, start, size)
	}
	// An address comes after its size, and is padded.
	if address := attribute(nflogAddress); len(address) > 4 {
		size := int(be16(address))
		r.hardware(address, 4, size)
		r.erase(part(address, 4+size, len(address)))
	}
	if linkHeader := attribute(nflogLinkHeader); len(linkHeader) >= ipv4Size && (isIPv4(linkHeader) || isIPv6(linkHeader)) {
		// On a tunnel device, the link header is the outer IP header.
		r.erase(linkHeader)
	} else {
		r.macs(linkHeader, 0, 2)
	}
	r.macs(attribute(nflogBridgeHeader), 0, 2)
	connection := attribute(nflogConnection)
	r.zero(MaskPort|opaque, connection, 0, len(connection))
	r.erase(attribute(nflogPrefix))
}

func (r *rewriter) pflog(b []byte) {
	const names, namesSize, addresses, ports, sizeWithAddresses = 4, 32, 64, 96, 100
	r.erase(part(b, names, namesSize)) // of the interface and the rule set
	// OpenBSD logs the addresses and ports from before translation.
	if len(b) == 0 || b[0] < sizeWithAddresses {
		return
	}
	for _, start := range [...]int{addresses, addresses + 16} {
		size := 16
		if sumOf(part(b, start+4, 12)) == 0 {
			size = 4
		}
		r.ips(part(b, start, size), size)
	}
	r.zero(MaskPort, b, ports, 4)
}

// erf rewrites the capturing host's identifier, which is made of a MAC address.
func (r *rewriter) erf(b []byte) {
	const hostID = 17
	for at := erfSize; at+2 < len(b) && b[at-erfExtensionSize]&erfMore != 0; at += erfExtensionSize {
		if b[at]&^erfMore == hostID {
			r.macs(b, at+2, 1)
		}
	}
}

// juniper drops the name of the interface from a header's extensions.
func (r *rewriter) juniper(b []byte) {
	const interfaceName = 2
	if len(b) < 6 || b[3]&juniperHasExtensions == 0 {
		return
	}
	for b = part(b, 6, int(be16(b[4:]))); len(b) >= 2; b = part(b, 2+int(b[1]), len(b)) {
		if b[0] == interfaceName {
			r.erase(part(b, 2, int(b[1])))
		}
	}
}

// mpls masks each label's TTL, which starts as a copy of the packet's.
func (r *rewriter) mpls(b []byte) {
	for isBottom := false; !isBottom && len(b) >= 4; b = b[4:] {
		isBottom = b[2]&1 != 0
		r.zero(MaskTTL, b, 3, 1)
	}
}

func (r *rewriter) wifi(w *walker, h header) {
	const subtypeMask, wrapper = 0xf0, 0x70
	b := w.bytes(h)
	if len(b) < 2 {
		return
	}
	frame := w.wifiFrameOf(b)
	size := wifiAddress3
	switch subtype := frame.control & subtypeMask; {
	case frame.is(wifiData):
		r.macs(b, wifiAddress1, 3)
		r.macs(b, wifiAddress4, (frame.addressesEnd()-wifiAddress4)/6)
		size = frame.headerSize()
	case frame.is(wifiManagement):
		r.macs(b, wifiAddress1, 3)
		size = wifiAddress4
	case frame.is(wifiControlType) && subtype == wrapper:
		r.macs(b, wifiAddress1, 1)
		r.macs(b, wifiAddress3, 1)
	default:
		r.macs(b, wifiAddress1, 2)
	}
	r.headersEnd = max(r.headersEnd, min(h.start+size, h.limit))
}

// aggregate rewrites the subframe that w has entered, and those after it.
func (r *rewriter) aggregate(w *walker, h header) {
	outside, headersEnd := *w, 0
	for h.kind != none {
		next := h.start + roundUp(w.end-h.start, 4)
		r.macs(w.bytes(h), 0, 2)
		padding := w.frame[w.end:min(next, h.limit)]
		if next+fcsSize >= h.limit {
			padding = w.frame[w.end:h.limit]
		}
		r.erase(padding)
		r.rest(w)
		if headersEnd == 0 {
			headersEnd = r.headersEnd // the first payload comes before the other headers
		}
		if next+fcsSize >= h.limit {
			break
		}
		*w = outside
		w.next, w.at, w.end = wifiSubframe, next, h.limit
		h = w.step()
	}
	r.headersEnd = headersEnd
}
