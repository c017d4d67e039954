// Package dissect finds the addresses, ports and payload of a captured frame,
// through link headers, tags and tunnels.
//
// Every function takes any bytes: what is cut short or wrong ends the search,
// and what was found up to there is returned. Nothing that reads a frame
// allocates or keeps a reference to it, and only masks and pseudonyms change
// it. All functions are safe for concurrent use.
package dissect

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
