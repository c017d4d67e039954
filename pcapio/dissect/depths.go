package dissect

// Innermost returns the depth that enters every tunnel, with t's added ports. TunnelOuter stays as it is.
func (t Tunnel) Innermost() Tunnel {
	if t.depth == defaultDepth {
		t.depth = innerDepth
	}
	return t
}

// MayCarryTunnel reports whether t.Innermost may find more in a frame than t did, which gave l.
func (l *Layers) MayCarryTunnel(frame []byte, t Tunnel) bool {
	if l.Flow.Protocol == UDP {
		return l.Fragment&LaterFragment == 0 && t.inUDP(l.Flow.SrcPort, l.Flow.DstPort, frame[l.Payload:l.End]) != none
	}
	return l.Flow.Protocol == protocolL2TP
}

// IsUDP is for the frame that FastEnds found the ends of.
func (*Ends) IsUDP(frame []byte) bool { return frame[ethernetSize+9] == UDP }

// MayCarryTunnel is Layers.MayCarryTunnel for such a frame, which must be UDP.
func (e *Ends) MayCarryTunnel(frame []byte, t Tunnel) bool {
	const payload = ethernetSize + ipv4Size + udpSize
	if len(frame) < payload {
		return false
	}
	src, dst := e.Ports()
	// Padding is still on the payload, so Teredo is told by its first byte alone.
	return t.kindAt(src) != none || t.kindAt(dst) != none || isIPv6(frame[payload:])
}

// MayHideTunnel reports whether packets with this flow, at the default depth, can be a tunnel's.
// Teredo's peers use any port, and count only if withTeredo is set.
func (f *Flow) MayHideTunnel(withTeredo bool) bool {
	if f.Protocol == UDP {
		return withTeredo || f.Ports == NoPorts || wellKnownTunnel(f.SrcPort) != none || wellKnownTunnel(f.DstPort) != none
	}
	return f.Protocol == protocolL2TP
}

// IsTunnelled reports whether some IP header of a frame may lie around that of l's flow.
// A later fragment may have been given the flow from inside its first one.
func (l *Layers) IsTunnelled() bool { return l.IP != l.OuterIP || l.Fragment&LaterFragment != 0 }

// Carriers appends the flow of each tunnel that l's flow lies in, outermost first.
// L is what Dissect found in the frame at the depth t.
func Carriers(dst []Flow, linkType uint16, frame []byte, t Tunnel, l *Layers) []Flow {
	if !l.IsTunnelled() {
		return dst
	}
	var w walker
	var last Flow
	w.begin(linkType, frame, t)
	for h := w.step(); h.kind != none; h = w.step() {
		switch b := w.bytes(h); {
		case w.isValidIP(h):
			if last.Version != 0 {
				dst = append(dst, last)
			}
			last.setHosts(b)
			last.Protocol = w.protocol
			if h.start == int(l.IP) && l.Fragment&LaterFragment == 0 {
				return dst
			}
		case h.kind == udp && len(b) >= 4:
			last.SrcPort, last.DstPort, last.Ports = be16(b), be16(b[2:]), RealPorts
		case h.kind == ipv6Options, h.kind == ipv6Routing, h.kind == ipv6Fragment, h.kind == authentication:
			last.Protocol = w.protocol
		}
	}
	// What remains is a later fragment's own header, which is a tunnel's unless it is the flow's.
	if l.Carried && l.IP == l.OuterIP {
		last.SrcPort, last.DstPort, last.Ports = l.Carrier[0], l.Carrier[1], RealPorts
	} else if last.Src == l.Flow.Src && last.Dst == l.Flow.Dst && last.Protocol == l.Flow.Protocol {
		return dst
	}
	return append(dst, last)
}
