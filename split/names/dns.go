package names

// A DNS message. Frozen: it is DNS's, and mDNS and LLMNR share it.
//
//	id (2) | flags (2) | counts of questions, answers, authorities, additions (2 each) |
//	question: name | type (2) | class (2)
//	record:   name | type (2) | class (2) | lifetime (4) | length (2) | data
const (
	dnsHeader       = 12
	dnsQuestionTail = 4
	dnsRecordTail   = 10
	dnsLengthSize   = 2 // over TCP, before each message
	maxLabel        = 63
	labelPointer    = 0xc0

	// maxQuestionBytes is how much of a message over TCP is read.
	maxQuestionBytes = 2048
)

// Ports are a session's two ports, in either order.
type Ports [2]uint16

func (ports Ports) has(port uint16) bool { return ports[0] == port || ports[1] == port }

// areDNS recognises the ports of DNS, mDNS and LLMNR.
func (ports Ports) areDNS() bool { return ports.has(53) || ports.has(5353) || ports.has(5355) }

// mayBeDNS reports whether a message has a header that a DNS program could have sent.
func mayBeDNS(message []byte) bool {
	const maxOpcode, maxQuestions = 6, 255
	return len(message) >= dnsHeader && message[2]>>3&15 <= maxOpcode && be16(message[4:]) <= maxQuestions
}

// isStrayDNS recognises a whole, ordinary query or answer, on a port that does not suggest one.
func isStrayDNS(message []byte, ports Ports) bool {
	const netBIOS, opcodeBits, internet = 137, 0x78, 1 // NetBIOS has the same format, but other names
	if len(message) < dnsHeader || be16(message[4:]) != 1 || message[2]&opcodeBits != 0 || ports.has(netBIOS) {
		return false
	}
	at := skipDNSName(message, dnsHeader)
	if at <= dnsHeader+1 || at+dnsQuestionTail > len(message) || be16(message[at+2:]) != internet {
		return false
	}
	at += dnsQuestionTail
	for range be16(message[6:]) + be16(message[8:]) + be16(message[10:]) {
		at = skipDNSName(message, at)
		if at < 0 || at+dnsRecordTail > len(message) {
			return false
		}
		at += dnsRecordTail + be16(message[at+dnsRecordTail-2:])
	}
	return at == len(message)
}

// skipDNSName returns where a name ends, or -1.
func skipDNSName(message []byte, at int) int {
	for ; at < len(message); at += 1 + int(message[at]) {
		switch size := message[at]; {
		case size == 0:
			return at + 1
		case size >= labelPointer:
			return at + 2
		case size > maxLabel:
			return -1
		}
	}
	return -1
}

// appendDNSName appends the labels of the name at an offset, each with a dot after it.
func appendDNSName(dst, message []byte, at int) (_ []byte, ok bool) {
	// A pointer must lead to before all that was read, so there are no loops.
	for earliest, jumps := at, 0; at < len(message) && len(dst) <= maxName && jumps < maxName; {
		switch size := int(message[at]); {
		case size == 0:
			return dst, true
		case size <= maxLabel && at+size < len(message):
			dst = append(append(dst, message[at+1:at+1+size]...), '.')
			at += 1 + size
		case size >= labelPointer && at+1 < len(message) && be16(message[at:])&0x3fff < earliest:
			at = be16(message[at:]) & 0x3fff
			earliest, jumps = at, jumps+1
		default:
			return dst, false
		}
	}
	return dst, false
}

// readDNS reports the questions of a message, which may be cut short.
func (p *Parser) readDNS(message []byte) bool {
	if !mayBeDNS(message) {
		return false
	}
	questions := be16(message[4:])
	if questions == 0 {
		p.reportApp(DNS)
	}
	for i, at := 0, dnsHeader; i < questions; i++ {
		var ok bool
		p.message, ok = appendDNSName(p.message[:0], message, at)
		if !ok {
			return i > 0
		}
		p.reportName(DNS, p.message)
		at = skipDNSName(message, at) + dnsQuestionTail
	}
	return true
}

// mayBeDNSStream reports whether data, as far as it goes, is a message with its length before it.
func mayBeDNSStream(data []byte) bool {
	return (len(data) < dnsLengthSize || be16(data) >= dnsHeader) && (len(data) < dnsLengthSize+dnsHeader || mayBeDNS(data[dnsLengthSize:]))
}

// readDNSStream takes the next bytes of a message over TCP.
func (p *Parser) readDNSStream(s *Stream, data []byte) (rest []byte) {
	wanted := func(start []byte) int {
		if len(start) < dnsLengthSize {
			return dnsLengthSize
		}
		return dnsLengthSize + min(be16(start), maxQuestionBytes)
	}
	f := fields{rest: data}
	var start []byte
	if s.hold == 0 && len(data) >= wanted(data) {
		start = f.take(wanted(data))
	} else {
		h := p.holds.need(&s.hold)
		for len(f.rest) > 0 && len(h.data) < wanted(h.data) {
			h.data = append(h.data, f.takeAtMost(wanted(h.data)-len(h.data))...)
		}
		start = h.data
	}
	isDNS := len(start) > dnsLengthSize && p.readDNS(start[dnsLengthSize:])
	switch {
	case len(start) < wanted(start):
		return nil
	case !isDNS:
		p.loseTrack(s)
		return nil
	}
	s.state, s.remaining, s.misses = inBody, uint32(dnsLengthSize+be16(start)-len(start)), 0
	s.flags |= spoke
	p.holds.release(&s.hold)
	return f.rest
}
