package dissect

// This file finds the parts of a frame that are not parsed. Any of them may hold
// an address or a name, so a mask of those, and pseudonyms, erase them.

// smallestAddress is the size below which a field cannot hold an address.
const smallestAddress = 4

// erase zeroes opaque bytes, if those are masked.
func (r *rewriter) erase(b []byte) {
	if r.mask&opaque != 0 && sumOf(b) != 0 {
		r.clear(b)
		r.erasures++
	}
}

// endsInside reports whether the walk has ended because the capture stops in the
// middle of h, and h is of a kind whose fields are known even then.
func (w *walker) endsInside(h header) bool {
	if w.stop != Malformed {
		return false
	}
	switch b := w.bytes(h); h.kind {
	case ethernet, fddi, cooked, cooked2, vlan, wifi:
		return true
	case ipv4:
		return isIPv4(b) || len(b) > 0 && len(b) < ipv4Size && b[0]>>4 == 4
	case ipv6:
		return len(b) > 0 && b[0]>>4 == 6
	}
	return false
}

// mayContinueHeaders reports whether the data of a later fragment may
// belong to a tunnel or to a message that holds addresses.
func (r *rewriter) mayContinueHeaders(w *walker) bool {
	const igmp, pim, echo, echoReply, echo6, echoReply6 = 2, 103, 8, 0, 128, 129
	// first is the flow of the first fragment, if that was found.
	var first Flow
	if l := &r.layers; l.Fragment&LaterFragment != 0 && int(l.Transport) == w.at && l.Flow.Protocol == w.protocol {
		first = l.Flow
	}
	switch w.protocol {
	case UDP:
		return first.Ports != RealPorts || r.layers.Carried && r.layers.IP == r.layers.OuterIP ||
			w.tunnel.kindAt(first.SrcPort) != none || w.tunnel.kindAt(first.DstPort) != none
	case ICMP:
		return first.Ports != PairedICMP || first.SrcPort != echo && first.SrcPort != echoReply
	case ICMPv6:
		return first.Ports != PairedICMP || first.SrcPort != echo6 && first.SrcPort != echoReply6
	case igmp, pim, SCTP:
		return true
	}
	probe := *w
	probe.byProtocol(w.protocol)
	return probe.next != tcp && probe.next != otherProtocol
}

// unknownTunnel looks for a network header in the payload that w has reached. If
// there is one, it erases the tunnel's header before it, and rewrites the rest.
func (r *rewriter) unknownTunnel(w *walker) (found bool) {
	if r.mask&opaque == 0 {
		return false
	}
	at, k := findNetworkHeader(w.rest())
	if k == none {
		return false
	}
	inside := *w
	headersEnd := r.headersEnd
	r.erase(w.rest()[:at])
	inside.enter(at, k)
	r.rest(&inside)
	r.headersEnd = headersEnd
	return true
}

// findNetworkHeader returns the place and kind of an IP or ARP header near the
// start of b. It asks for so much evidence that random bytes hardly ever pass.
func findNetworkHeader(b []byte) (at int, k kind) {
	const longestTunnelHeader, arpOverEthernet = 96, 0x0806_0001_0800_0604
	for at := range min(len(b)-ipv4Size+1, longestTunnelHeader) {
		// Most places are ruled out by one word, without a call.
		word := be64(b[at:])
		ipv6Spare := len(b) - at - ipv6Size - int(uint16(word>>16))
		switch {
		case (word>>56 == 0x45 || int(uint16(word>>32)) == len(b)-at) && isSurelyIPv4(b[at:]):
			return at, ipv4
		case ipv6Spare&^fcsSize == 0 && isSurelyIPv6(b[at:]):
			return at, ipv6
		case word == arpOverEthernet:
			return at + 2, arp
		}
	}
	return 0, none
}

// isSurelyIPv4 reports whether b has a right checksum, or one that was left to the
// card, and a length or a protocol to go with it.
func isSurelyIPv4(b []byte) bool {
	const longestPadding = 30 // of a short Ethernet frame, with its check sequence
	spare := len(b) - int(be16(b[2:]))
	fills := spare >= 0 && spare <= longestPadding
	isUsual := b[0] == 0x45 && b[6]&0xbf == 0 && b[7] == 0 && isUsualProtocol(b[9])
	if !fills && !isUsual || !isIPv4(b) {
		return false
	}
	return checksumIsRight(part(b, 0, ipv4HeaderSize(b))) || be16(b[10:]) == 0 && fills && isUsual
}

// isSurelyIPv6 reports whether b has a usual protocol, and two addresses from
// the parts of the address space that are in use.
func isSurelyIPv6(b []byte) bool {
	if !isIPv6(b) || !isUsualProtocol(b[6]) || b[7] == 0 {
		return false
	}
	isAssigned := func(first uint16) bool {
		return first >= 0x2001 && first <= 0x2c0f || first>>9 == 0xfc>>1 || first == 0xfe80 || first&0xff00 == 0xff00
	}
	return isAssigned(be16(b[8:])) && isAssigned(be16(b[24:]))
}

func isUsualProtocol(protocol uint8) bool {
	const esp = 50
	switch protocol {
	case TCP, UDP, ICMP, ICMPv6, SCTP, esp, protocolGRE, protocolIPv4, protocolIPv6, protocolFragment, protocolHopByHop:
		return true
	}
	return false
}

// sctp keeps the chunks that carry and acknowledge data. The others list the
// addresses of both ends, or hold them in cookies.
func (r *rewriter) sctp(h header, b []byte) {
	const commonSize, chunkHeader, data, sack, interleavedData = 12, 4, 0, 3, 64
	erasures := r.erasures
	for rest := part(b, commonSize, len(b)); len(rest) > chunkHeader; {
		size := roundUp(int(be16(rest[2:])), 4)
		if size == 0 {
			r.erase(rest)
			break
		}
		if kind := rest[0]; kind != data && kind != sack && kind != interleavedData {
			r.erase(part(rest, chunkHeader, size-chunkHeader))
		}
		rest = part(rest, size, len(rest))
	}
	if r.erasures != erasures {
		r.erase(part(b, 8, 4))
	}
	r.zero(MaskPort, b, 0, 4)
	r.zero(MaskPort|MaskChecksum, b, 8, 4)
	r.markParsed(h, commonSize)
}

// radiotap erases the fields after the flags, if some of them are a vendor's or are free-form.
func (r *rewriter) radiotap(b []byte) {
	const hasTLVs, hasVendorData = 1 << 28, 1 << 30
	if len(b) < 8 {
		return
	}
	if flagsAt, present := radiotapLayout(b); present&(hasTLVs|hasVendorData) != 0 {
		r.erase(part(b, flagsAt+int(b[4]>>1&1), len(b)))
	}
}

// ppi erases the fields that do not describe the radio, such as a position or a process.
func (r *rewriter) ppi(b []byte) {
	const flagAligned, firstRadioField, lastRadioField = 1, 2, 4
	for at := 8; at+4 <= len(b); {
		kind := le16(b[at:])
		size := int(le16(b[at+2:]))
		if kind < firstRadioField || kind > lastRadioField {
			r.erase(part(b, at+4, size))
		}
		at += 4 + size
		if b[1]&flagAligned != 0 {
			at = roundUp(at, 4)
		}
	}
}
