package dissect

// This file rewrites network and transport headers.

// Where checksums are, and the kinds of field that they cover.
const (
	tcpChecksum, udpChecksum = 16, 6

	ipv4ChecksumCovers = MaskIP | MaskID | MaskTTL
	udpChecksumCovers  = MaskIP | MaskPort
	tcpChecksumCovers  = udpChecksumCovers | MaskSequence | MaskWindow | MaskTimestamp
)

// Kinds of TCP option.
const (
	optionMaxSegment    = 2
	optionWindowScale   = 3
	optionSACKPermitted = 4
	optionSACK          = 5
	optionTimestamps    = 8
	optionMultipath     = 30
)

func (r *rewriter) network(w *walker, h header) {
	b := w.bytes(h)
	own := b[:w.at-h.start]
	switch h.kind {
	case arp:
		r.arp(h, b)
	case ipv4:
		r.ipv4(w, h)
	case ipv6:
		r.ipv6(b)
	case ipv6Options:
		r.ipv6Options(own)
	case ipv6Routing:
		r.routing(b)
	case ipv6Fragment:
		r.zero(MaskID, b, 4, 4)
		r.fragment(w, h)
	case tcp:
		r.tcp(w, h)
	case udp:
		r.udp(w, h)
	case sctp:
		r.sctp(h, b)
	case gre:
		r.gre(w, h)
	case geneve:
		for at := 8; at+4 <= len(own); at += 4 + 4*int(own[at+3]&0x1f) {
			r.erase(part(own, at+4, 4*int(own[at+3]&0x1f)))
		}
	case teredo:
		r.teredo(b)
	case capwap:
		r.capwap(b)
	case gtp:
		r.gtp(own)
	case erspan:
		const fixedSize = 12 // of type III, which a switch's own subheader may follow
		r.erase(part(own, fixedSize, len(own)))
	case l2tp:
		r.erase(part(own, l2tpFixedSize(be16(b)), len(own)))
	case l2tpInIP:
		const sessionSize = 4
		if w.next == none {
			own = b // of the control channel, which names both ends
		}
		r.erase(part(own, sessionSize, len(own)))
	case tzsp:
		r.tzsp(own)
	case icmp:
		r.icmp(w, h)
	case icmpv6:
		r.icmpv6(w, h)
	case otherProtocol:
		r.otherProtocol(w, h)
	}
}

// markParsed records that the first size bytes of h are understood.
func (r *rewriter) markParsed(h header, size int) { r.headersEnd = min(h.start+size, h.limit) }

func (r *rewriter) arp(h header, b []byte) {
	const fixedSize = 8
	if len(b) < fixedSize {
		return
	}
	hardware, protocol := int(b[4]), int(b[5])
	for _, start := range [...]int{fixedSize, fixedSize + hardware + protocol} {
		r.hardware(b, start, hardware)
		for at := 0; at < protocol; at += 16 {
			r.ip(b, start+hardware+at, min(protocol-at, 16))
		}
	}
	r.markParsed(h, fixedSize+2*(hardware+protocol))
	r.networks++
}

func (r *rewriter) ipv4(w *walker, h header) {
	b := w.bytes(h)
	if len(b) == 0 {
		return
	}
	if isIPv4(b) {
		r.headersEnd = max(r.headersEnd, h.start+ipv4Size)
		r.networks++
		r.noteHosts(b)
	}
	r.fragmented = false
	own := part(b, 0, max(ipv4HeaderSize(b), ipv4Size))
	c := r.checksum(own, 10)
	r.zero(MaskID, b, 4, 2)
	r.zero(MaskTTL, b, 8, 1)
	r.src, r.dst = r.ip(b, 12, 4), r.ip(b, 16, 4)
	if len(own) > ipv4Size {
		r.ipv4Options(own[ipv4Size:])
	}
	r.fixChecksum(&c, ipv4ChecksumCovers)
	r.fragment(w, h)
}

// nextOption splits the first option off those of an IPv4 or TCP header. At the
// end of the list, the rest is padding or cannot be read.
func nextOption(b []byte) (option, rest []byte) {
	const endOfOptions, padding = 0, 1
	for len(b) > 0 && b[0] == padding {
		b = b[1:]
	}
	if len(b) < 2 || b[0] == endOfOptions || b[1] < 2 {
		return nil, b
	}
	option = part(b, 0, int(b[1]))
	return option, b[len(option):]
}

func (r *rewriter) ipv4Options(b []byte) {
	const recordRoute, timestamp, traceroute, looseRoute, strictRoute, routerAlert, directedBroadcast = 7, 68, 82, 131, 137, 148, 149
	option, rest := nextOption(b)
	for ; option != nil; option, rest = nextOption(rest) {
		switch option[0] {
		case recordRoute:
			r.ips(part(option, 3, len(option)), 4)
		case looseRoute, strictRoute:
			// Until the route is used up, its last address is the destination.
			if last := r.ips(part(option, 3, len(option)), 4); len(option) > 3 && option[2] <= option[1] {
				r.dst = last
			}
		case traceroute:
			r.ip(option, 8, 4)
		case directedBroadcast:
			r.ips(option[2:], 4)
		case timestamp:
			for at := 4; at < len(option) && option[3]&0xf != 0; at += 8 {
				r.ips(part(option, at, 4), 4)
			}
		case routerAlert:
		default:
			r.erase(part(option, 2, len(option)))
		}
	}
	r.erase(rest)
}

func (r *rewriter) ipv6(b []byte) {
	if isIPv6(b) {
		r.networks++
		r.noteHosts(b)
	}
	if r.mask&MaskID != 0 && len(b) > 1 {
		b[1] &= 0xf0
		r.zero(MaskID, b, 2, 2)
	}
	r.zero(MaskTTL, b, 7, 1)
	r.fragmented = false
	if r.pseudonyms != nil {
		copy(r.nextHop[:], part(b, 24, 16))
	}
	r.src, r.dst = r.ip(b, 8, 16), r.ip(b, 24, 16)
}

func (r *rewriter) noteHosts(ip []byte) {
	if r.mask&MaskName != 0 {
		r.hosts.setHosts(ip)
	}
}

// ipv6Options rewrites a hop-by-hop or destination options header.
func (r *rewriter) ipv6Options(b []byte) {
	const pad1, routerAlert, jumbo, homeAddress = 0, 5, 0xc2, 0xc9
	for b = part(b, 2, len(b)); len(b) >= 2; {
		if b[0] == pad1 {
			b = b[1:]
			continue
		}
		value := part(b, 2, int(b[1]))
		known := 0
		switch b[0] {
		case homeAddress:
			r.src = r.ip(value, 0, 16)
			known = 16
		case routerAlert:
			known = 2
		case jumbo:
			known = 4
		}
		r.erase(part(value, known, len(value)))
		b = b[2+len(value):]
	}
}

// routing rewrites the addresses of a routing header. While some are left to
// visit, the final one is the destination that transport checksums cover.
func (r *rewriter) routing(b []byte) {
	const compressed, segments = 3, 4
	if len(b) <= 8 {
		return
	}
	list := part(b, 8, 8*int(b[1]))
	final := r.dst
	switch {
	case r.pseudonyms == nil && r.mask&MaskIP != 0:
		clear(list)
	case b[2] == compressed && r.pseudonyms == nil:
	case b[2] == segments: // the list runs backwards, and options may follow it
		size := 16 * (int(b[4]) + 1)
		final = r.ip(list, 0, 16)
		r.ips(part(list, 16, size-16), 16)
		r.erase(part(list, size, len(list)))
	case b[2] == compressed:
		final = r.compressedRoute(part(list, 0, 8*int(b[1])-int(b[5]>>4)), int(b[4]>>4), int(b[4]&0xf))
	case b[2] < compressed:
		final = r.ips(list, 16)
	default:
		r.erase(list)
	}
	if b[3] != 0 {
		r.dst = final
	}
}

// compressedRoute maps addresses that leave out the first bytes, which they share
// with the packet's destination. Their pseudonyms share as many with its pseudonym.
func (r *rewriter) compressedRoute(list []byte, shared, sharedByLast int) (last sumChange) {
	for len(list) > 0 {
		if len(list) <= 16-sharedByLast {
			shared = sharedByLast
		}
		address := r.nextHop
		field := part(list, 0, 16-shared)
		copy(address[shared:], field)
		last.before = sumOf(address[:])
		r.pseudonyms.IP(address[:])
		last.after = sumOf(address[:])
		r.clear(field)
		copy(field, address[shared:])
		r.noteWrite(field, sumChange{0, sumOf(field)})
		list = list[len(field):]
	}
	return last
}

// fragment notes whether h is the header of a fragment. A first fragment may be
// so small that the TCP checksum lies in a later one.
func (r *rewriter) fragment(w *walker, h header) {
	offset, more := fragmentOffset(h.kind, w.bytes(h))
	r.fragmented = offset != 0 || more
	if r.pseudonyms != nil && offset != 0 && offset <= tcpChecksum && w.protocol == TCP {
		c := r.transportChecksum(w, header{tcp, w.at, w.end}, tcpChecksum-int(offset))
		r.fixChecksum(&c, 0)
	}
	mayContinueName := r.mask&MaskName != 0 && (w.protocol == TCP || w.protocol == UDP)
	if offset != 0 && (mayContinueName || r.mayContinueHeaders(w)) {
		r.erase(w.rest())
	}
}

func (r *rewriter) tcp(w *walker, h header) {
	b := w.bytes(h)
	c := r.transportChecksum(w, h, tcpChecksum)
	covers := tcpChecksumCovers | r.names(w, b)
	r.zero(MaskPort, b, 0, 4)
	r.zero(MaskSequence, b, 4, 8)
	r.zero(MaskWindow, b, 14, 2)
	if len(b) > tcpSize {
		r.tcpOptions(part(b, tcpSize, tcpHeaderSize(b)-tcpSize))
		r.markParsed(h, max(tcpHeaderSize(b), tcpSize))
	}
	r.fixChecksum(&c, covers)
}

func (r *rewriter) tcpOptions(b []byte) {
	const addAddress = 3
	option, rest := nextOption(b)
	for ; option != nil; option, rest = nextOption(rest) {
		switch kind := option[0]; {
		case kind == optionMaxSegment, kind == optionWindowScale:
			r.erase(part(option, smallestAddress, len(option)))
		case kind == optionSACK:
			r.zero(MaskSequence, option, 2, len(option))
		case kind == optionTimestamps:
			r.zero(MaskTimestamp, option, 2, len(option))
		case kind == optionMultipath && len(option) >= 4 && option[2]>>4 == addAddress:
			// An address is followed by an optional port and an optional 8-byte code.
			size := 4
			if option[1] >= 20 {
				size = 16
			}
			r.ip(option, 4, size)
			r.zero(MaskPort, option, 4+size, int(option[1]%4))
		case kind != optionMultipath:
			r.erase(part(option, 2, len(option))) // proxies put the client's address in such options
		}
	}
	r.erase(rest)
}

func (r *rewriter) udp(w *walker, h header) {
	b := w.bytes(h)
	c := r.transportChecksum(w, h, udpChecksum)
	covers := udpChecksumCovers
	c.zeroMeansNone = true
	switch {
	case w.next != none:
		// Without a network header inside, this may be no tunnel at all.
		payload := *w
		networks := r.networks
		r.rest(w)
		if r.networks == networks {
			r.headersEnd = payload.at
			r.names(&payload, b)
		}
		covers = MaskAll
	case r.unknownTunnel(w):
		covers = MaskAll
	default:
		covers |= r.names(w, b)
	}
	r.zero(MaskPort, b, 0, 4)
	r.fixChecksum(&c, covers)
}

// names masks the payload of the transport header b, which must still have its
// ports. It returns MaskName if there was a name.
func (r *rewriter) names(w *walker, b []byte) Fields {
	if r.mask&MaskName != 0 && r.zeroNames != nil && len(b) >= udpSize && r.zeroNames(payloadOf(r.hosts, w.protocol, b, w.rest())) {
		return MaskName
	}
	return 0
}
