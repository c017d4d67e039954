package dissect

import "slices"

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

// Ports returns the UDP ports at which t.Innermost looks for tunnels.
func (t Tunnel) Ports() []uint16 {
	ports := slices.Clone(wellKnownPorts[:])
	if t != t.Depth() {
		for added := t.added.Value(); len(added) >= addedPortSize; added = added[addedPortSize:] {
			ports = append(ports, uint16(added[0])<<8|uint16(added[1]))
		}
	}
	return ports
}

// MayBeTeredo reports whether a frame that has FastEnds can be a tunnel at other ports than those.
// It seldom says so wrongly, and does not branch on the protocol, which cannot be predicted.
func MayBeTeredo(frame []byte) bool {
	const inner, payloadLength = ethernetSize + ipv4Size + udpSize, 4
	return len(frame) >= inner+payloadLength+2 && inner+ipv6Size+int(be16(frame[inner+payloadLength:])) <= len(frame) && frame[inner]>>4 == 6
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
