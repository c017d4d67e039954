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
)

// areDNS recognises the ports of DNS, mDNS and LLMNR.
func (ports Ports) areDNS() bool { return ports.has(53) || ports.has(5353) || ports.has(5355) }

// netBIOSNamePort is that of a service with the format of DNS, but other names.
const netBIOSNamePort = 137

func dnsQuestionCount(message []byte) int { return be16(message[4:]) }

// mayBeDNS reports whether a message has a header that a DNS program could have sent.
func mayBeDNS(message []byte) bool {
	const maxOpcode, maxQuestions = 6, 255
	return len(message) >= dnsHeader && message[2]>>3&15 <= maxOpcode && dnsQuestionCount(message) <= maxQuestions
}

// A labelKind says what was found at one step through a name.
type labelKind uint8

const (
	textLabel    labelKind = iota // perhaps cut short
	rootLabel                     // which ends the name
	pointerLabel                  // which ends it with a name elsewhere in the message
	badLabel                      // malformed, or past the end of the message
)

// labelAt reads one label. The offset of the next may be past the end of the message.
func labelAt(message []byte, at int) (kind labelKind, text []byte, next int) {
	const maxLabel, pointerBits = 63, 0xc0
	if at < len(message) {
		switch size := int(message[at]); {
		case size == 0:
			return rootLabel, nil, at + 1
		case size <= maxLabel:
			return textLabel, message[at+1 : min(at+1+size, len(message))], at + 1 + size
		case size >= pointerBits:
			return pointerLabel, nil, at + 2
		}
	}
	return badLabel, nil, len(message) + 1
}

// skipDNSName returns where a name ends. That is past the end of the message if the name is cut or malformed.
func skipDNSName(message []byte, at int) int {
	for kind := textLabel; kind == textLabel; {
		kind, _, at = labelAt(message, at)
	}
	return at
}

// appendDNSName appends the labels of the name at an offset, each with a dot after it.
func appendDNSName(dst, message []byte, at int) (_ []byte, ok bool) {
	const offsetBits = 0x3fff
	// A pointer must lead to before all that has been read, so there are no loops.
	for earliest, jumps := at, 0; len(dst) <= maxName && jumps < maxName; {
		kind, text, next := labelAt(message, at)
		switch {
		case next > len(message):
			return dst, false
		case kind == rootLabel:
			return dst, true
		case kind == textLabel:
			dst = append(append(dst, text...), '.')
			at = next
		default:
			at = be16(message[at:]) & offsetBits
			if at >= earliest {
				return dst, false
			}
			earliest = at
			jumps++
		}
	}
	return dst, false
}

// A dnsReader walks the questions and records of a message, which may be cut short.
type dnsReader struct {
	message []byte
	// at is the offset of the next entry. It is past the end after an entry that is cut or malformed.
	at int
	// These count the entries that are to come.
	questions, records int
}

// A dnsEntry is a question or a record.
type dnsEntry struct {
	nameAt int
	// A record has a type and data, unless the message ends before them.
	recordType int
	data       []byte
}

// newDNSReader takes a message with a whole header.
func newDNSReader(message []byte) dnsReader {
	return dnsReader{message, dnsHeader, dnsQuestionCount(message), be16(message[6:]) + be16(message[8:]) + be16(message[10:])}
}

// more reports whether the header promises another entry, and the message has its start.
func (r *dnsReader) more() bool { return r.questions+r.records > 0 && r.at < len(r.message) }

func (r *dnsReader) next() dnsEntry {
	entry := dnsEntry{nameAt: r.at}
	nameEnd := skipDNSName(r.message, r.at)
	if r.questions > 0 {
		r.questions--
		r.at = nameEnd + dnsQuestionTail
		return entry
	}
	r.records--
	r.at = nameEnd + dnsRecordTail
	if start := r.at; start <= len(r.message) {
		r.at += be16(r.message[start-2:])
		entry.recordType = be16(r.message[nameEnd:])
		entry.data = r.message[start:min(r.at, len(r.message))]
	}
	return entry
}

// hasOrdinaryQuestion reports whether a message begins as a standard query, or the
// answer to one, with a single whole question of the Internet class.
func hasOrdinaryQuestion(message []byte) bool {
	const opcodeBits, internet = 0x78, 1
	if len(message) < dnsHeader || dnsQuestionCount(message) != 1 || message[2]&opcodeBits != 0 {
		return false
	}
	end := skipDNSName(message, dnsHeader)
	return end > dnsHeader+1 && end+dnsQuestionTail <= len(message) && be16(message[end+2:]) == internet
}

// isWholeDNSMessage recognises DNS on a port that does not suggest it. The
// entries must fill the message exactly, since a wrong name is worse than none.
func isWholeDNSMessage(message []byte, ports Ports) bool {
	if !hasOrdinaryQuestion(message) || ports.has(netBIOSNamePort) {
		return false
	}
	reader := newDNSReader(message)
	for reader.more() {
		reader.next()
	}
	return reader.records == 0 && reader.at == len(message)
}

// readDNS reports the questions of a message, which may be cut short, and whether it is DNS.
func (p *Parser) readDNS(message []byte) (isDNS bool) {
	if !mayBeDNS(message) {
		return false
	}
	reader := newDNSReader(message)
	if reader.questions == 0 {
		p.reportApp(DNS)
		return true
	}
	for reader.questions > 0 {
		var ok bool
		p.message, ok = appendDNSName(p.message[:0], message, reader.next().nameAt)
		if !ok {
			break
		}
		p.reportName(DNS, p.message)
		isDNS = true
	}
	return isDNS
}

// mayBeDNSStream reports whether data, as far as it goes, is a message with its length before it.
func mayBeDNSStream(data []byte) bool {
	if len(data) >= dnsLengthSize && be16(data) < dnsHeader {
		return false
	}
	return len(data) < dnsLengthSize+dnsHeader || mayBeDNS(data[dnsLengthSize:])
}

// beginDNS reports whether data begins a DNS message over TCP.
func (s *Stream) beginDNS(ports Ports, data []byte) bool {
	switch {
	case ports.areDNS() && mayBeDNSStream(data) && (len(data) < dnsLengthSize+dnsHeader || !mayBeRequest(data)):
	case len(data) > dnsLengthSize && be16(data) == len(data)-dnsLengthSize && isWholeDNSMessage(data[dnsLengthSize:], ports):
	default:
		return false
	}
	s.state = inDNSMessage
	return true
}

// dnsBytesWanted returns how much is read of a message over TCP, given its start.
func dnsBytesWanted(start []byte) int {
	const maxQuestionBytes = 2048
	if len(start) < dnsLengthSize {
		return dnsLengthSize
	}
	return dnsLengthSize + min(be16(start), maxQuestionBytes)
}

// readDNSStream reads the next bytes of a message over TCP, and returns those after its questions.
func (p *Parser) readDNSStream(s *Stream, data []byte) (rest []byte) {
	c := cursor{rest: data}
	var start []byte
	if s.buffer == 0 && len(data) >= dnsBytesWanted(data) {
		start = c.take(dnsBytesWanted(data))
	} else {
		b := p.buffers.need(&s.buffer)
		for len(c.rest) > 0 && len(b.data) < dnsBytesWanted(b.data) {
			b.data = append(b.data, c.takeAtMost(dnsBytesWanted(b.data)-len(b.data))...)
		}
		start = b.data
	}
	isDNS := len(start) > dnsLengthSize && p.readDNS(start[dnsLengthSize:])
	switch {
	case len(start) < dnsBytesWanted(start):
		return nil
	case !isDNS:
		p.loseTrack(s)
		return nil
	}
	s.noteMessage()
	s.state = inBody
	s.remaining = uint32(dnsLengthSize + be16(start) - len(start))
	p.buffers.release(&s.buffer)
	return c.rest
}
