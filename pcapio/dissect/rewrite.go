package dissect

// maxRewritten bounds the nested headers of a frame, and with them the stack.
const maxRewritten = 4096

// A rewriter visits the fields of every header in a frame. It is the only code
// that knows where they are, so masks, pseudonyms and the end of the headers
// always reach equally far.
//
// It changes a header after the walker has read it, so that the walk is not led
// astray, and fixes a checksum after all that the checksum covers.
type rewriter struct {
	// mask is the fields to zero.
	mask      Fields
	zeroNames func(Payload) bool
	// layers describes the frame. Only a later fragment needs it, for the flow of its first.
	layers Layers
	// pseudonyms, if set, replace the addresses, and checksums are kept right
	// instead of being zeroed.
	pseudonyms *Pseudonyms

	// change is what all writes so far have added to the frame's Internet checksum.
	change sum
	// erasures counts the opaque fields that were not zero already.
	erasures int
	// hosts has the real addresses of the last IP header, if names are masked.
	hosts Flow
	// src and dst are the addresses that a transport checksum would cover.
	src, dst sumChange
	// nextHop is the real destination of the last IPv6 header.
	nextHop [16]byte
	// fragmented is set if the last IP header is that of a fragment.
	fragmented bool

	// networks counts the IP and ARP headers found.
	networks   int
	headersEnd int
	// stop says why the walk ended, if a network header may lie beyond that point.
	stop Stop
}

func (r *rewriter) rewrite(linkType uint16, frame []byte, tunnel Tunnel) {
	var w walker
	w.begin(linkType, frame, Tunnel{innerDepth, tunnel.added})
	w.maxDepth = maxRewritten
	r.rest(&w)
}

// rest rewrites the headers that w has not read yet.
func (r *rewriter) rest(w *walker) {
	for w.next != none {
		h := w.step()
		if h.kind == none {
			break
		}
		isLast := w.next == none
		if !isLast || w.stop != Malformed {
			r.headersEnd = w.at
		}
		if isLast && w.stop != Complete {
			r.noteStop(w, h)
		}
		if b := w.bytes(h); h.kind == wifi || h.kind == ethernet && !endsWithItsDatagram(b) {
			r.withFCS(w, h)
		} else {
			r.header(w, h)
		}
	}
	if w.stop == TooDeep || w.previous == none && w.at < w.end {
		r.stop = w.stop
		r.erase(w.rest())
	}
}

// header rewrites the header that w has just read, and erases the bytes inside
// it that the walk will not reach.
func (r *rewriter) header(w *walker, h header) {
	// Bytes past the length are a trailer, except in these two, where more of the same follow.
	if h.kind != nflog && h.kind != wifiSubframe {
		r.erase(w.frame[w.end:h.limit])
	}
	unparsed := w.next == none && w.stop != Complete && !w.endsInside(h)
	end := w.end
	if h.kind < arp {
		r.link(w, h)
	} else {
		r.network(w, h)
	}
	if unparsed {
		r.erase(w.frame[min(max(r.headersEnd, h.start), end):end])
	}
}

// noteStop records that the walk ended at h, short of a transport header, unless no
// network header can lie beyond it.
func (r *rewriter) noteStop(w *walker, h header) {
	b := w.bytes(h)
	switch {
	case w.stop != Malformed && w.at == w.end:
		// Nothing was captured beyond the headers.
	case w.stop == Malformed && len(b) < ipv4Size:
		// There is no room for an IP header to hide in.
	case h.kind == arp, h.kind == capwap && w.stop == NotIP:
	case h.kind == wifi, h.kind == macsec && b[0]&macsecEncrypted != 0:
		// There is no network header, or none that anyone could read.
	case h.kind == ipv4 && isIPv4(b), h.kind == ipv6 && b[0]>>4 == 6:
		// The header is cut short, and what there is of it will be rewritten.
	default:
		r.stop = w.stop
	}
}

// zero clears what was captured of a field, if it is of a kind that is masked.
func (r *rewriter) zero(kinds Fields, b []byte, start, size int) {
	if r.mask&kinds != 0 {
		r.clear(part(b, start, size))
	}
}

func (r *rewriter) clear(field []byte) {
	if r.pseudonyms != nil {
		r.noteWrite(field, sumChange{sumOf(field), 0})
	}
	clear(field)
}

// macs rewrites what was captured of some 6-byte addresses in a row.
func (r *rewriter) macs(b []byte, start, count int) {
	if r.pseudonyms == nil {
		r.zero(MaskMAC, b, start, 6*count)
		return
	}
	for i := range count {
		r.hardware(b, start+6*i, 6)
	}
}

// hardware rewrites what was captured of a link-layer address of any size.
func (r *rewriter) hardware(b []byte, start, size int) {
	if r.pseudonyms == nil {
		r.zero(MaskMAC, b, start, size)
		return
	}
	address := part(b, start, size)
	before := sumOf(address)
	r.pseudonyms.MAC(address)
	r.noteWrite(address, sumChange{before, sumOf(address)})
}

// holdsMAC reports whether an IPv6 address ends in an EUI-64 that was made from a MAC address.
func holdsMAC(address []byte) bool { return len(address) >= 13 && be16(address[11:]) == 0xfffe }

// ip rewrites what was captured of an address of up to 16 bytes.
func (r *rewriter) ip(b []byte, start, size int) (s sumChange) {
	address := part(b, start, size)
	s.before = sumOf(address)
	switch {
	case r.pseudonyms != nil:
		r.pseudonyms.IP(address)
	case r.mask&MaskIP != 0:
		clear(address)
	case r.mask&MaskMAC != 0 && holdsMAC(address):
		r.erase(address[8:11])
		r.erase(address[13:])
	}
	s.after = sumOf(address)
	r.noteWrite(address, s)
	return s
}

// ips rewrites a list of addresses of one size. In a list, zeros mean that there
// is no address, so they stay. It returns the sums of the last.
func (r *rewriter) ips(list []byte, size int) (last sumChange) {
	for ; len(list) > 0; list = part(list, size, len(list)) {
		last = (sumChange{})
		if sumOf(part(list, 0, size)) != 0 {
			last = r.ip(list, 0, size)
		}
	}
	return last
}

// prefix rewrites a network of up to 16 bytes. If the bits after its length were
// zero, they stay so.
func (r *rewriter) prefix(field []byte, bits int) {
	if r.pseudonyms == nil {
		r.zero(MaskIP, field, 0, len(field))
		return
	}
	var hostBits [16]byte
	isNetwork := true
	for i := range field {
		hostBits[i] = 0xff >> max(bits-8*i, 0)
		isNetwork = isNetwork && field[i]&hostBits[i] == 0
	}
	before := sumOf(field)
	r.pseudonyms.IP(field)
	for i := 0; isNetwork && i < len(field); i++ {
		field[i] &^= hostBits[i]
	}
	r.noteWrite(field, sumChange{before, sumOf(field)})
}

// HeadersEnd returns where the contiguous headers that a mask covers end. All that
// follows is payload, or is not understood. Only the added ports of tunnel matter, and
// not its depth. l must describe frame.
func HeadersEnd(linkType uint16, frame []byte, tunnel Tunnel, l *Layers) int {
	if canRewriteFast(linkType, frame, tunnel, l) {
		return int(l.Payload)
	}
	end := headersEndGeneral(linkType, frame, tunnel)
	// A pseudonym replaces the prefix by which Teredo was recognised, so the walk
	// may have stopped before the inner packet.
	if l.Carried && l.Fragment&LaterFragment == 0 && l.Flow.Ports == RealPorts && end <= int(l.IP) {
		return int(l.IP) + headersEndGeneral(linkRaw, frame[l.IP:], tunnel)
	}
	return end
}

func headersEndGeneral(linkType uint16, frame []byte, tunnel Tunnel) int {
	var r rewriter // without a mask or pseudonyms, it changes nothing
	r.rewrite(linkType, frame, tunnel)
	return min(r.headersEnd, len(frame))
}
