package dissect

// This file rewrites the control messages of IP, whose bodies hold addresses and
// quote other packets.

// controlSize is that of the fixed part of an ICMP, ICMPv6 or IGMP message.
const controlSize = 8

// quotedPacket rewrites the packet that follows the fixed part of a message.
func (r *rewriter) quotedPacket(w *walker) {
	if !w.skip(controlSize) {
		return
	}
	w.byIPVersion()
	if w.next == none && sumOf(w.rest()) != 0 {
		r.stop = NotIP
		r.erase(w.rest())
	}
	r.rest(w)
}

// extensions erases what follows the quoted packet in an error that gives its
// size, as in RFC 4884. Routers name their interfaces there.
func (r *rewriter) extensions(w *walker, quoteSize int) {
	const smallestQuote = 128
	if quoteSize >= smallestQuote {
		r.erase(part(w.rest(), controlSize+quoteSize, len(w.frame)))
	}
}

func (r *rewriter) icmp(w *walker, h header) {
	const unreachable, quench, redirect, routerAdvertisement, timeExceeded, parameterProblem = 3, 4, 5, 9, 11, 12
	b := w.bytes(h)
	if len(b) == 0 {
		return
	}
	c := r.checksum(b, 2)
	covers := Fields(0)
	r.markParsed(h, controlSize)
	switch b[0] {
	case redirect:
		r.ip(b, 4, 4)
		fallthrough
	case unreachable, quench, timeExceeded, parameterProblem:
		if b[0] != redirect && len(b) > controlSize {
			r.extensions(w, 4*int(b[5]))
		}
		r.quotedPacket(w)
		covers = MaskAll
	case routerAdvertisement:
		covers = MaskIP
		if len(b) >= controlSize {
			count := int(b[4])
			size := 4 * max(int(b[5]), 1)
			for i := range count {
				r.ip(b, controlSize+i*size, 4)
			}
			if size == 8 { // an address and its preference
				r.markParsed(h, controlSize+count*size)
			}
		}
	}
	r.fixChecksum(&c, covers)
}

// ICMPv6 types.
const (
	icmpv6Unreachable      = 1
	icmpv6TimeExceeded     = 3
	lastICMPv6Error        = 4
	listenerQuery          = 130
	listenerReport         = 131
	listenerDone           = 132
	routerSolicitation     = 133
	routerAdvertisement    = 134
	neighbourSolicitation  = 135
	neighbourAdvertisement = 136
	icmpv6Redirect         = 137
	listenerReport2        = 143
)

func (r *rewriter) icmpv6(w *walker, h header) {
	b := w.bytes(h)
	if len(b) == 0 {
		return
	}
	c := r.transportChecksum(w, h, 2)
	covers := MaskAll
	r.markParsed(h, controlSize)
	switch b[0] {
	case listenerQuery, listenerReport, listenerDone:
		r.ips(part(b, 8, 16), 16)
		r.ips(part(b, 28, len(b)), 16)
		r.markParsed(h, len(b))
		covers = MaskIP
	case listenerReport2:
		r.groupRecords(h, b, 16)
		covers = MaskIP
	case routerSolicitation:
		r.discoveryOptions(w, h, 8)
	case routerAdvertisement:
		r.discoveryOptions(w, h, 16)
	case neighbourSolicitation, neighbourAdvertisement:
		r.ip(b, 8, 16)
		r.discoveryOptions(w, h, 24)
	case icmpv6Redirect:
		r.ip(b, 8, 16)
		r.ip(b, 24, 16)
		r.discoveryOptions(w, h, 40)
	default:
		if (b[0] == icmpv6Unreachable || b[0] == icmpv6TimeExceeded) && len(b) > controlSize {
			r.extensions(w, 8*int(b[4]))
		}
		if b[0] <= lastICMPv6Error {
			r.quotedPacket(w)
		} else {
			covers = MaskIP
		}
	}
	r.fixChecksum(&c, covers)
}

// discoveryOptions rewrites the options that follow the first size bytes of a
// neighbour discovery message. The headers end at the first that is not understood.
func (r *rewriter) discoveryOptions(w *walker, h header, size int) {
	const redirected = 4
	b := w.bytes(h)
	headersEnd := h.start + size
	at := size
	for ; at+2 <= len(b) && b[at+1] != 0; at += 8 * int(b[at+1]) {
		option := part(b, at, 8*int(b[at+1]))
		start := h.start + at
		r.headersEnd = start
		if option[0] == redirected {
			outside := *w
			w.at = start
			w.end = start + len(option)
			r.quotedPacket(w)
			*w = outside
		} else if r.discoveryOption(option) {
			r.headersEnd += len(option)
		}
		if headersEnd == start {
			headersEnd = r.headersEnd
		}
	}
	r.erase(part(b, at, len(b)))
	r.headersEnd = min(headersEnd, h.limit)
}

// discoveryOption reports whether the option is understood, and holds no name.
func (r *rewriter) discoveryOption(option []byte) bool {
	const sourceMAC, targetMAC, prefix, mtu, interval, nonce, route, dnsServers, searchList, nat64Prefix = 1, 2, 3, 5, 7, 14, 24, 25, 31, 38
	var fixed [4]byte
	copy(fixed[:], option)
	switch option[0] {
	case sourceMAC, targetMAC:
		r.hardware(option, 2, len(option))
	case prefix:
		r.prefix(part(option, 16, 16), int(fixed[2]))
	case route:
		r.prefix(part(option, 8, 16), int(fixed[2]))
		r.ips(part(option, 24, len(option)), 16)
	case dnsServers:
		r.ips(part(option, 8, len(option)), 16)
	case nat64Prefix:
		r.prefix(part(option, 4, 12), [8]int{96, 64, 56, 48, 40, 32, 96, 96}[fixed[3]&7])
	case searchList:
		r.zero(MaskName, option, 8, len(option))
		return false
	case mtu, interval, nonce:
	default:
		r.erase(option[2:])
		return false
	}
	return true
}

// groupRecords rewrites the groups and sources in a report of IGMPv3 or MLDv2.
func (r *rewriter) groupRecords(h header, b []byte, addressSize int) {
	understood := controlSize
	for at := controlSize; at+4 < len(b); {
		addresses := (1 + int(be16(b[at+2:]))) * addressSize
		r.ips(part(b, at+4, addresses), addressSize)
		r.erase(part(b, at+4+addresses, 4*int(b[at+1])))
		if understood == at {
			understood += 4 + addresses
		}
		at += 4 + addresses + 4*int(b[at+1])
	}
	r.markParsed(h, understood)
}

func (r *rewriter) igmp(h header, b []byte) {
	const query, report3 = 0x11, 0x22
	c := r.checksum(b, 2)
	r.markParsed(h, controlSize)
	switch b[0] {
	case report3:
		r.groupRecords(h, b, 4)
	case query:
		r.ips(part(b, 4, 4), 4)
		r.ips(part(b, 12, len(b)), 4)
		r.markParsed(h, len(b))
	default:
		r.ips(part(b, 4, len(b)), 4)
	}
	r.fixChecksum(&c, MaskIP)
}

func (r *rewriter) pim(w *walker, h header) {
	const register = 0x21
	b := w.bytes(h)
	c := r.checksum(b, 2)
	covers := Fields(0)
	if w.version == 6 {
		c = r.transportChecksum(w, h, 2)
		covers = MaskIP
	}
	if b[0] == register {
		// The checksum should leave out the packet inside, but some routers include it.
		fixed := c
		fixed.covered = part(b, 0, controlSize)
		fixed.length = min(c.length, controlSize)
		leavesOut := (sumOf(fixed.covered)+fixed.addresses.before+fixed.protocol+fixed.length)%modulus == 0
		r.markParsed(h, controlSize)
		r.quotedPacket(w)
		if leavesOut {
			c, c.since = fixed, r.change
		}
		covers = MaskAll
	}
	r.fixChecksum(&c, covers)
}

// otherProtocol rewrites the protocols that dissection need not know.
func (r *rewriter) otherProtocol(w *walker, h header) {
	const igmp, dccp, ospf, pim, vrrp, mobility, udpLite, hip = 2, 33, 89, 103, 112, 135, 136, 139
	b := w.bytes(h)
	if len(b) == 0 {
		return
	}
	// Of the protocols after UDP-Lite, only a checksum over the addresses is known.
	at, covers := 0, MaskIP
	switch {
	case w.protocol == igmp:
		r.igmp(h, b)
	case w.protocol == pim:
		r.pim(w, h)
	case w.protocol == dccp, w.protocol == udpLite:
		r.zero(MaskPort, b, 0, 4)
		r.markParsed(h, udpSize)
		at = 6
		covers = MaskIP | MaskPort
	case w.protocol == ospf && w.version == 6:
		at = 12
	case w.protocol == vrrp && (w.version == 6 || b[0]>>4 == 3):
		at = 6
	case w.protocol == mobility, w.protocol == hip:
		at = 4
	default:
		r.unknownTunnel(w)
	}
	if at != 0 {
		c := r.transportChecksum(w, h, at)
		c.zeroMeansNone = w.protocol == udpLite
		r.fixChecksum(&c, covers)
	}
}
