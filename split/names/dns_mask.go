package names

// inDNS zeroes the labels of every name in a message that has a whole header.
// Their lengths stay, so that the message still decodes.
func (e *eraser) inDNS(message []byte) {
	reader := newDNSReader(message)
	for reader.more() {
		entry := reader.next()
		e.inLabels(message, entry.nameAt)
		e.inRecord(entry.recordType, entry.data)
	}
	if reader.at < len(message) { // no count accounts for the rest
		e.erase(message[reader.at:])
	}
}

// inRecord zeroes the names in a record's data, or all of it if its type is not known.
func (e *eraser) inRecord(kind int, data []byte) {
	const (
		a, ns, cname, soa, ptr, mx, txt, aaaa, netBIOS, srv = 1, 2, 5, 6, 12, 15, 16, 28, 32, 33
		dname, opt, ds, rrsig, nsec, dnskey, svcb, https    = 39, 41, 43, 46, 47, 48, 64, 65
	)
	switch kind {
	case a, aaaa, netBIOS, opt, ds, dnskey:
	case ns, cname, ptr, dname, nsec:
		e.inLabels(data, 0)
	case soa:
		e.inLabels(data, e.inLabels(data, 0))
	case rrsig:
		e.inLabels(data, 18)
	case mx:
		e.inLabels(data, 2)
	case svcb, https: // whose parameters hold the public name of an encrypted hello
		e.erase(data[e.inLabels(data, 2):])
	case srv:
		// NetBIOS uses this number for a list of names, which is not in the format of DNS.
		if end := skipDNSName(data, 6); end != len(data) {
			e.erase(data)
		}
		e.inLabels(data, 6)
	case txt:
		for c := (cursor{rest: data}); len(c.rest) > 0; {
			e.erase(c.takeAtMost(c.uint8()))
		}
	default:
		e.erase(data)
	}
}

// inLabels zeroes a name and returns where it ends. From a malformed label on, it zeroes all.
func (e *eraser) inLabels(message []byte, at int) (end int) {
	for {
		kind, text, next := labelAt(message, at)
		if kind == badLabel && at < len(message) {
			text = message[at:]
		}
		e.erase(text)
		if kind != textLabel {
			return min(next, len(message))
		}
		at = next
	}
}

// A dnsScanner zeroes the names in one direction of DNS over TCP.
type dnsScanner struct {
	length splitNumber
	// left counts the bytes of the present message that are to come, and begun says that some have come.
	left  uint32
	begun bool
}

// scan zeroes all of a message that lies beyond the segment with its header. It
// stops, and reports false, at a message that is not DNS.
func (s *dnsScanner) scan(e *eraser, c *cursor) (isDNS bool) {
	for len(c.rest) > 0 {
		if s.left == 0 {
			size, _ := s.length.read(c, dnsLengthSize)
			s.left, s.begun = uint32(size), false
			continue
		}
		if !s.begun && len(c.rest) >= dnsHeader && !mayBeDNS(c.rest) {
			return false
		}
		if part := c.takeCounted(&s.left); s.begun || len(part) < dnsHeader {
			e.erase(part)
		} else {
			e.inDNS(part)
		}
		s.begun = true
	}
	return true
}

// beginsWithQuestion recognises an ordinary query or answer on any port. Unlike
// isWholeDNSMessage it accepts one whose end is missing, since a mask must miss no name.
func beginsWithQuestion(message []byte) bool {
	return hasOrdinaryQuestion(message) && message[6]|message[8]|message[10] == 0 // under 256 records in each section
}

// beginsDNSMessage reports whether a segment surely begins with a message of DNS, after its length.
func beginsDNSMessage(ports Ports, data []byte) bool {
	if len(data) < dnsLengthSize+dnsHeader {
		return false
	}
	message := data[dnsLengthSize:min(len(data), dnsLengthSize+be16(data))]
	fillsSegment := be16(data) == len(data)-dnsLengthSize
	return beginsWithQuestion(message) || ports.areDNS() && fillsSegment && mayBeDNS(message) && dnsQuestionCount(message) == 1
}
