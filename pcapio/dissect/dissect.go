// Package dissect finds the addresses, ports and payload of a captured frame,
// through link headers, tags and tunnels.
//
// Every function takes any bytes: what is cut short or wrong ends the search,
// and what was found up to there is returned. Nothing that reads a frame
// allocates or keeps a reference to it, and only masks and pseudonyms change
// it. All functions are safe for concurrent use.
package dissect

// Dissect describes frame, overwriting all of out.
func Dissect(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
	// Nearly all traffic is a whole TCP or UDP packet behind a link header of
	// fixed size. This is a short cut for that, with the same result as the walk.
	*out = Layers{}
	start, etherType := ethernetSize, uint16(0)
	if linkType == linkEthernet && len(frame) >= ethernetSize {
		etherType = be16(frame[12:])
	}
	if etherType != typeIPv4 && etherType != typeIPv6 {
		start, etherType = out.skipSimpleLink(linkType, frame)
	}

	ip := frame[start:]
	var size, length int
	var protocol uint8
	switch {
	case etherType == typeIPv4 && len(ip) >= ipv4Size && ip[0] == 0x45 && be16(ip[6:8])&(ipv4More|ipv4Offset) == 0:
		size, length, protocol = ipv4Size, int(be16(ip[2:4])), ip[9]
		out.Flow.Version, *(*[4]byte)(out.Flow.Src[:]), *(*[4]byte)(out.Flow.Dst[:]) = 4, [4]byte(ip[12:16]), [4]byte(ip[16:20])
	case etherType == typeIPv6 && isIPv6(ip):
		size, length, protocol = ipv6Size, ipv6Size+int(be16(ip[4:6])), ip[6]
		out.Flow.Version, out.Flow.Src, out.Flow.Dst = 6, Addr(ip[8:24]), Addr(ip[24:40])
	}

	length = min(length, len(ip))
	segment, payload := ip[size:max(size, length)], udpSize
	switch {
	case protocol == TCP && len(segment) >= tcpSize && tcpHeaderSize(segment) >= tcpSize:
		payload, out.TCPFlags = min(len(segment), tcpHeaderSize(segment)), segment[13]
	case protocol == UDP && len(segment) >= udpSize && int(be16(segment[4:6])) >= len(segment) && tunnel&TunnelInner == 0:
	default:
		dissectAny(linkType, frame, tunnel, out)
		return
	}
	out.Flow.SrcPort, out.Flow.DstPort = be16(segment[0:2]), be16(segment[2:4])
	out.Flow.Protocol, out.Flow.Ports = protocol, RealPorts
	out.OuterIP, out.IP = uint32(start), uint32(start)
	out.Transport, out.Payload, out.End = uint32(start+size), uint32(start+size+payload), uint32(start+length)
}

// skipSimpleLink returns where the other common link headers end, and the type
// of what follows. That is 0 if the frame needs the walk.
func (l *Layers) skipSimpleLink(linkType uint16, frame []byte) (end int, etherType uint16) {
	const lastSimpleDevice = 772 // loopback; the tunnels and radios come after it
	if len(frame) < ipv4Size+udpSize {
		return 0, 0
	}
	switch linkType {
	case linkEthernet:
		end, etherType = ethernetSize, be16(frame[12:])
	case linkCooked:
		if be16(frame[2:]) <= lastSimpleDevice {
			end, etherType = cookedSize, be16(frame[14:])
		}
	case linkCooked2:
		if be16(frame[8:]) <= lastSimpleDevice {
			end, etherType = cooked2Size, be16(frame)
		}
	case linkRaw, linkRawMostBSDs, linkRawOpenBSD, linkIPv4, linkIPv6:
		if frame[0]>>4 == 4 {
			return 0, typeIPv4
		}
		return 0, typeIPv6
	}
	for i := 0; i < len(l.VLAN) && (etherType == typeVLAN || etherType == typeQinQ); i++ {
		l.VLAN[i], etherType = vlanID(frame[end:]), be16(frame[end+2:])
		end += 4
	}
	return end, etherType
}

// dissectAny is Dissect for every frame.
func dissectAny(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
	*out = Layers{}
	var w walker
	w.begin(linkType, frame, tunnel)
	tags, lacksPorts := 0, false
	for h := w.step(); h.kind != none; h = w.step() {
		switch b := w.bytes(h); h.kind {
		case vlan, dsa:
			if id, ok := vlanOf(h.kind, b); ok && tags < len(out.VLAN) {
				out.VLAN[tags] = id
				tags++
			}
		case vxlan, geneve:
			out.VNI = be32(b[4:]) >> 8
		case ipv4, ipv6:
			if w.isTrustedIP(h) {
				out.noteAddresses(h, b)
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

// noteAddresses starts a new flow at an IP header.
func (l *Layers) noteAddresses(h header, b []byte) {
	if l.Flow.Version == 0 {
		l.OuterIP = uint32(h.start)
	} else if l.IP == l.OuterIP && l.Flow.Ports == RealPorts {
		l.Carrier, l.Carried = [2]uint16{l.Flow.SrcPort, l.Flow.DstPort}, true
	}
	l.IP = uint32(h.start)
	l.Flow.setHosts(b)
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
