package names

// inDNS zeroes the labels of every name in a message that has a whole header.
// Their lengths stay, so that the message still decodes.
func (e *eraser) inDNS(message []byte) {
	questions := be16(message[4:])
	at := dnsHeader
	for i := range questions + be16(message[6:]) + be16(message[8:]) + be16(message[10:]) {
		at = e.inLabels(message, at)
		if i < questions {
			at += dnsQuestionTail
		} else if start := at + dnsRecordTail; start <= len(message) {
			end := start + be16(message[start-2:])
			e.inRecord(be16(message[at:]), message[start:min(end, len(message))])
			at = end
		} else {
			return
		}
		if at >= len(message) {
			return
		}
	}
	e.erase(message[at:]) // which no count accounts for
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
		// NetBIOS uses this number for a list of names, which is no name of DNS.
		if end := skipDNSName(data, 6); end != len(data) {
			e.erase(data)
		}
		e.inLabels(data, 6)
	case txt:
		for f := (fields{rest: data}); len(f.rest) > 0; {
			e.erase(f.takeAtMost(f.uint8()))
		}
	default:
		e.erase(data)
	}
}

// inLabels returns where the name ends. After one that is malformed, it zeroes all.
func (e *eraser) inLabels(message []byte, at int) (end int) {
	for at < len(message) {
		switch size := int(message[at]); {
		case size == 0:
			return at + 1
		case size >= labelPointer:
			return min(at+2, len(message))
		case size > maxLabel:
			e.erase(message[at:])
			return len(message)
		default:
			e.erase(message[at+1 : min(at+1+size, len(message))])
			at += 1 + size
		}
	}
	return len(message)
}

// A dnsScanner follows the messages of DNS over TCP.
type dnsScanner struct {
	length bigEndian
	// left counts the bytes of the present message that are to come, and begun says that some have come.
	left  uint32
	begun bool
}

// scan zeroes all of a message that lies beyond the segment with its header. It
// stops, and reports false, at a message that is not DNS.
func (s *dnsScanner) scan(e *eraser, f *fields) (isDNS bool) {
	for len(f.rest) > 0 {
		if s.left == 0 {
			size, _ := s.length.read(f, dnsLengthSize)
			s.left, s.begun = uint32(size), false
			continue
		}
		if !s.begun && len(f.rest) >= dnsHeader && !mayBeDNS(f.rest) {
			return false
		}
		if part := takeCounted(f, &s.left); s.begun || len(part) < dnsHeader {
			e.erase(part)
		} else {
			e.inDNS(part)
		}
		s.begun = true
	}
	return true
}

// beginsWithQuestion recognises an ordinary query or answer on any port, also if its end is missing.
func beginsWithQuestion(message []byte) bool {
	const opcodeBits, internet = 0x78, 1
	if len(message) < dnsHeader || be16(message[4:]) != 1 || message[2]&opcodeBits != 0 || message[6]|message[8]|message[10] != 0 {
		return false
	}
	end := skipDNSName(message, dnsHeader)
	return end > dnsHeader+1 && end+dnsQuestionTail <= len(message) && be16(message[end+2:]) == internet
}

// beginsDNSMessage reports whether a segment surely begins with a message of DNS, after its length.
func beginsDNSMessage(ports Ports, data []byte) bool {
	if len(data) < dnsLengthSize+dnsHeader {
		return false
	}
	message := data[dnsLengthSize:min(len(data), dnsLengthSize+be16(data))]
	return beginsWithQuestion(message) || ports.areDNS() && mayBeDNS(message) && be16(message[4:]) == 1 && be16(data) == len(data)-dnsLengthSize
}
