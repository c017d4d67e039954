// Package dissect finds the addresses, ports and payload of a captured frame,
// through link headers, tags and tunnels.
//
// Every function takes any bytes: what is cut short or wrong ends the search,
// and what was found up to there is returned. Nothing that reads a frame
// allocates or keeps a reference to it, and only Mask changes it. All functions
// are safe for concurrent use.
package dissect

// Dissect describes frame, overwriting all of out.
func Dissect(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
	// Nearly all traffic is a whole TCP or UDP packet straight after an Ethernet
	// header. This is a short cut for that, with the same result as the walk.
	if linkType != linkEthernet || len(frame) < ethernetSize+ipv4Size+udpSize {
		dissectAny(linkType, frame, tunnel, out)
		return
	}
	var transport, end int
	var protocol uint8
	switch start := be32(frame[12:]); {
	case start>>8 == typeIPv4<<8|0x45 && be16(frame[20:])&(ipv4More|ipv4Offset) == 0:
		transport, end, protocol = ethernetSize+ipv4Size, ethernetSize+int(be16(frame[16:])), frame[23]
		*out = Layers{}
		out.Flow.Version = 4
		*(*[4]byte)(out.Flow.Src[:]) = [4]byte(frame[26:])
		*(*[4]byte)(out.Flow.Dst[:]) = [4]byte(frame[30:])
	case start>>12 == typeIPv6<<4|6 && len(frame) >= ethernetSize+ipv6Size:
		transport, end, protocol = ethernetSize+ipv6Size, ethernetSize+ipv6Size+int(be16(frame[18:])), frame[20]
		src, dst := Addr(frame[22:]), Addr(frame[38:])
		*out = Layers{}
		out.Flow.Version, out.Flow.Src, out.Flow.Dst = 6, src, dst
	default:
		dissectAny(linkType, frame, tunnel, out)
		return
	}
	end = min(end, len(frame))
	payload := transport
	switch size := end - transport; {
	case protocol == TCP && size >= tcpSize && tcpHeaderSize(frame[transport:]) >= tcpSize:
		payload += min(size, tcpHeaderSize(frame[transport:]))
		out.TCPFlags = frame[transport+13]
	case protocol == UDP && size >= udpSize && int(be16(frame[transport+4:])) >= size && tunnel != TunnelInner:
		payload += udpSize
	default:
		dissectAny(linkType, frame, tunnel, out)
		return
	}
	ports := be32(frame[transport:])
	out.Flow.SrcPort, out.Flow.DstPort = uint16(ports>>16), uint16(ports)
	out.Flow.Protocol, out.Flow.Ports = protocol, RealPorts
	out.OuterIP, out.IP = ethernetSize, ethernetSize
	out.Transport, out.Payload, out.End = uint32(transport), uint32(payload), uint32(end)
}

func dissectAny(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
	*out = Layers{}
	var w walker
	w.begin(linkType, frame, tunnel)
	tags, lacksPorts := 0, false
	for h := w.step(); h.kind != none; h = w.step() {
		switch b := w.bytes(h); h.kind {
		case vlan:
			if tags < len(out.VLAN) && len(b) >= 2 {
				out.VLAN[tags] = vlanID(b)
				tags++
			}
		case vxlan, geneve:
			out.VNI = be32(b[4:]) >> 8
		case ipv4, ipv6:
			if out.noteAddresses(h, b) {
				out.noteIPHeader(&w, h)
			}
		case ipv6Options, ipv6Routing, ipv6Fragment, authentication:
			out.noteIPHeader(&w, h)
		case tcp, udp, sctp:
			lacksPorts = !out.notePorts(&w, h)
		case icmp, icmpv6:
			lacksPorts = !out.Flow.setICMP(b)
		}
	}
	switch {
	case lacksPorts:
		out.Stop = Malformed
	case out.Flow.Version == 0, out.Flow.Ports == NoPorts && w.stop != NotIP:
		out.Stop = w.stop
	}
}

func vlanID(tag []byte) uint16 { return be16(tag) & 0xfff }

// noteAddresses starts a new flow, if b is an IP header that can be trusted.
func (l *Layers) noteAddresses(h header, b []byte) bool {
	if h.kind == ipv4 && !isIPv4(b) || h.kind == ipv6 && !isIPv6(b) {
		return false
	}
	if l.Flow.Version == 0 {
		l.OuterIP = uint32(h.start)
	}
	l.IP = uint32(h.start)
	l.Flow.setHosts(b)
	return true
}

// noteIPHeader records the IP header or extension that w has just read.
func (l *Layers) noteIPHeader(w *walker, h header) {
	l.Flow.Protocol = w.protocol
	l.Transport, l.Payload, l.End = uint32(w.at), uint32(w.at), uint32(w.end)
	switch offset, more := fragmentPlace(h.kind, w.bytes(h)); {
	case offset != 0:
		l.Fragment |= LaterFragment
	case more:
		l.Fragment |= FirstFragment
	}
}

// notePorts records the transport header that w has just read.
func (l *Layers) notePorts(w *walker, h header) bool {
	b := w.bytes(h)
	l.Payload, l.End = uint32(w.at), uint32(w.end)
	if len(b) < 4 {
		return false
	}
	l.Flow.SrcPort, l.Flow.DstPort, l.Flow.Ports = be16(b), be16(b[2:]), RealPorts
	if h.kind == tcp && len(b) > 13 {
		l.TCPFlags = b[13]
	}
	return true
}

// Hosts returns the Src, Dst and Version of the outermost IP header of frame,
// which l must describe. It returns the zero Flow if there is none.
func (l *Layers) Hosts(frame []byte) Flow {
	var hosts Flow
	if l.Flow.Version != 0 {
		hosts.setHosts(frame[l.OuterIP:])
	}
	return hosts
}

// TCPSequence returns the sequence and acknowledgement numbers of frame, which
// l must describe. It reports false unless frame itself holds them, which a
// later fragment does not.
func (l *Layers) TCPSequence(frame []byte) (seq, ack uint32, ok bool) {
	if l.Flow.Protocol != TCP || l.Payload-l.Transport < 12 {
		return 0, 0, false
	}
	return be32(frame[l.Transport+4:]), be32(frame[l.Transport+8:]), true
}
