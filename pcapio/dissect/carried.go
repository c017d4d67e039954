package dissect

// A carried is what a link or a tunnel carries: link headers, if any, and a packet.
type carried struct {
	// by is the last header of the tunnel, or none on the frame's own link.
	by header
	// ethernet is the first Ethernet header, if there is one, and last is the
	// header before the packet.
	ethernet, last header
	// addresses are the destination and source MAC addresses of this link or, if it has
	// none, of the nearest link around it. tags are the VLAN tags that go with them.
	addresses [12]byte
	tags      []byte
	// packet is the IP or ARP packet, if there is one, and etherType is its type.
	packet    header
	etherType uint16
	// declaredEnd is where the IP packet around it ends, which may be beyond the captured bytes.
	declaredEnd int64
	// isPartial says that this is only a fragment, or one subframe, of what the tunnel carries.
	isPartial bool
}

// nextCarried steps over a link or a tunnel, and over the IP header of the packet in it,
// and makes c describe them. It reports false if there is no frame or packet to be had.
// Nothing is to be had from inside an IP fragment.
func (w *walker) nextCarried(c *carried) bool {
	*c = carried{addresses: c.addresses, tags: c.tags, declaredEnd: w.datagramEnd}
	for h := w.step(); h.kind != none; h = w.step() {
		b := w.bytes(h)
		if offset, more := fragmentOffset(h.kind, b); offset != 0 || more {
			w.finish(Complete)
		}
		if h.kind == arp || w.isValidIP(h) {
			c.packet = header{h.kind, h.start, w.end}
			c.etherType = etherTypeOf(h.kind)
			return !c.isPartial
		}
		c.note(w, h)
	}
	return c.ethernet.kind != none && !c.isPartial && c.isSurelyTunnel(w.frame)
}

func etherTypeOf(packet kind) uint16 {
	switch packet {
	case ipv4:
		return typeIPv4
	case ipv6:
		return typeIPv6
	}
	return typeARP
}

// note takes a header that w has just read, and that comes before the packet.
func (c *carried) note(w *walker, h header) {
	b := w.bytes(h)
	c.last = h
	switch h.kind {
	case ethernet:
		if c.ethernet.kind == none && len(b) >= ethernetSize {
			c.ethernet, c.addresses, c.tags = h, [12]byte(b), leadingTags(b)
		}
	case wifi:
		if w.next != none {
			f := w.wifiFrameOf(b)
			src, dst, _ := w.wifiMACs(f)
			copy(c.addresses[:], dst[:])
			copy(c.addresses[6:], src[:])
			c.tags = nil
			c.isPartial = c.isPartial || f.control&wifiMoreFragments != 0
		}
	case wifiSubframe:
		c.isPartial = c.isPartial || h.limit-w.end > ethernetSize
	case capwap:
		c.isPartial = be32(b)&capwapFragment != 0
	}
	if h.kind >= gre {
		c.by = h
	}
}

// leadingTags returns the VLAN tags that follow the addresses of an Ethernet frame.
func leadingTags(frame []byte) []byte {
	end := 12
	for end+4 <= len(frame) && kindOfEtherType(be16(frame[end:])) == vlan {
		end += 4
	}
	return frame[12:end]
}

// isSurelyTunnel reports whether a tunnel's header is proof enough without a packet
// behind it. Those of VXLAN and CAPWAP are recognised by so few bits that other traffic
// on their ports often has them.
func (c *carried) isSurelyTunnel(frame []byte) bool {
	const plainVXLAN = 0x08000000
	return c.by.kind != capwap && (c.by.kind != vxlan || be32(frame[c.by.start:]) == plainVXLAN)
}

// mayBeMirrored reports whether the tunnel is of a kind that mirrors send their copies through.
func (c *carried) mayBeMirrored() bool {
	switch c.by.kind {
	case vxlan, geneve, erspan, tzsp:
		return true
	case gre:
		return c.ethernet.kind != none
	}
	return false
}

// Original returns the outermost IP packet of a frame or, if that is a mirror's tunnel, the
// IP packet that was mirrored. Where there is no IP packet, it returns the frame, or the
// mirrored one. At the depth TunnelOuter it enters no tunnel, and at any other all of them.
func Original(linkType uint16, frame []byte, tunnel Tunnel) (original []byte, isIP bool) {
	if ends := FastEnds(linkType, frame); ends != nil {
		ip := frame[ethernetSize:]
		length := int(be16(ip[2:]))
		if src, dst := ends.Ports(); length >= ipv4Size && (ip[9] == TCP || !tunnel.hasPort(src, dst)) {
			return ip[:min(length, len(ip))], true
		}
	}
	var w walker
	var c carried
	w.begin(linkType, frame, tunnel.Innermost())
	original = frame
	for isOwn := true; w.nextCarried(&c) && c.mayBeMirrored() || isOwn; isOwn = false {
		switch {
		case (c.packet.kind == ipv4 || c.packet.kind == ipv6) && len(w.bytes(c.packet)) >= ipv4Size: // a check sequence may overlap it
			original, isIP = w.bytes(c.packet), true
		case c.ethernet.kind != none:
			return w.bytes(c.ethernet), false
		}
	}
	return original, isIP
}

// MayCarry reports whether the protocol or the ports of a flow are those of a tunnel.
func (t Tunnel) MayCarry(flow *Flow) bool {
	if flow.Protocol == UDP {
		return t.hasPort(flow.SrcPort, flow.DstPort)
	}
	w := walker{tunnel: TunnelInner}
	w.byTunnelProtocol(flow.Protocol)
	return w.next != otherProtocol
}

// hasPort reports whether a tunnel is expected at either of two UDP ports.
func (t Tunnel) hasPort(src, dst uint16) bool { return t.kindAt(dst) != none || t.kindAt(src) != none }
