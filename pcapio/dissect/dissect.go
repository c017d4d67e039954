// Package dissect finds the addresses, ports and payload of a captured frame, through
// link headers, tags and tunnels. It also masks those fields, or replaces addresses
// with pseudonyms.
//
// [Dissect] fills in a [Layers]. Common frames take the fast path in fastpath.go. All
// others go to the walker (walk*.go), which steps through the headers one by one. The
// rewriter (rewrite*.go) follows the walker, and changes fields for a [Masker] or a
// [Pseudonymizer].
//
// Every function takes any bytes: a header that is cut short or wrong ends the walk,
// and what was found up to there is returned. Nothing that reads a frame allocates or
// keeps a reference to it. All is safe for concurrent use, except that a [Pseudonyms]
// and its Pseudonymizer are for one goroutine.
//
// This package serves the rest of capsplit, and its API is not promised to last.
package dissect

// dissectGeneral is the general path of Dissect. It walks through the headers of any
// frame.
func dissectGeneral(linkType uint16, frame []byte, tunnel Tunnel, out *Layers) {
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
			if w.isValidIP(h) {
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
		l.Carrier = [2]uint16{l.Flow.SrcPort, l.Flow.DstPort}
		l.Carried = true
	}
	l.IP = uint32(h.start)
	l.Flow.setHosts(b)
}

// noteIPHeader records the IP header or extension that w has just read.
func (l *Layers) noteIPHeader(w *walker, h header) {
	l.Flow.Protocol = w.protocol
	l.Transport, l.Payload, l.End = uint32(w.at), uint32(w.at), uint32(w.end)
	switch offset, more := fragmentOffset(h.kind, w.bytes(h)); {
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
	l.Flow.SrcPort = be16(b)
	l.Flow.DstPort = be16(b[2:])
	l.Flow.Ports = RealPorts
	if h.kind == tcp && len(b) > 13 {
		l.TCPFlags = b[13]
	}
	return true
}
