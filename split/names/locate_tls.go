package names

import "bytes"

// Types of handshake message, other than a client's hello.
const (
	helloRequest       = 0
	serverHello        = 2
	helloVerifyRequest = 3
	sessionTicket      = 4
	certificate        = 11
	serverKeyExchange  = 12
	serverHelloDone    = 14
	certificateVerify  = 15
	clientKeyExchange  = 16
)

// changeCipherOfTLS12 is a whole record. TLS 1.3 sends the same.
const changeCipherOfTLS12 = "\x14\x03\x03\x00\x01\x01"

// isNameless reports whether a type of handshake message is known to hold no name.
// A certificate is zeroed whole, since its key and its serial number lead to its names too.
func isNameless(messageType byte) bool {
	switch messageType {
	case helloRequest, serverHello, helloVerifyRequest, sessionTicket, serverKeyExchange, serverHelloDone, certificateVerify, clientKeyExchange:
		return true
	}
	return false
}

// beginsHandshake reports whether data surely is a record that begins a hello or a certificate.
func beginsHandshake(data []byte) bool {
	content := recordContent(data)
	if len(content) <= handshakeHeader || data[0] != handshakeRecord || !mayBeRecord(data) || content[1] != 0 {
		return false
	}
	return (content[0] == clientHello || content[0] == serverHello) && content[handshakeHeader] == tlsMajor || content[0] == certificate
}

// beginsOtherRecord reports whether data begins with a record that is not of the handshake.
func beginsOtherRecord(data []byte) bool {
	return len(data) >= tlsRecordHeader && data[0] != handshakeRecord && mayBeRecord(data)
}

// findRecord returns the place of the first handshake record within maxPreamble
// bytes that passes a test, or -1.
func findRecord(data []byte, passes func([]byte) bool) int {
	for at, end := 0, min(len(data), maxPreamble); ; at++ {
		skip := bytes.IndexByte(data[at:end], handshakeRecord)
		if skip < 0 {
			return -1
		}
		at += skip
		if passes(data[at:]) {
			return at
		}
	}
}

// A tlsScanner follows the records of one direction, and the handshake messages in them.
type tlsScanner struct {
	recordHeader, messageHeader bigEndian
	hello                       helloScanner
	recordLeft, messageLeft     uint32
	recordType, messageType     byte
	// encrypted is set once the clear handshake has ended. Only another hello can hold a name then.
	encrypted bool
}

// scan stops, and reports false, at bytes that are no record.
func (s *tlsScanner) scan(e *eraser, f *fields) (isTLS bool) {
	for len(f.rest) > 0 {
		if s.recordLeft > 0 {
			if content := takeCounted(f, &s.recordLeft); s.recordType == handshakeRecord {
				s.scanMessages(e, fields{rest: content})
			}
			continue
		}
		if s.recordHeader.have == 0 && !mayBeRecord(f.rest) {
			return false
		}
		header, whole := s.recordHeader.read(f, tlsRecordHeader)
		if !whole {
			break
		}
		if byte(header>>24) != tlsMajor {
			return false
		}
		s.recordType, s.recordLeft = byte(header>>32), uint32(uint16(header))
		if s.recordType == changeCipherRecord || s.recordType == dataRecord {
			s.encrypted, s.messageHeader, s.messageLeft = true, bigEndian{}, 0
		}
	}
	return true
}

func (s *tlsScanner) scanMessages(e *eraser, f fields) {
	for len(f.rest) > 0 {
		if s.messageLeft == 0 {
			if header, whole := s.messageHeader.read(&f, handshakeHeader); whole {
				s.messageType, s.messageLeft, s.hello = byte(header>>24), uint32(header&0xffffff), helloScanner{}
				// TLS 1.3 may ask for a second hello, which follows a change of cipher.
				s.encrypted = s.encrypted && (s.messageType != clientHello || s.messageLeft >= maxHello)
			}
			continue
		}
		switch part := takeCounted(&f, &s.messageLeft); {
		case s.encrypted, isNameless(s.messageType):
		case s.messageType == clientHello:
			s.hello.scan(e, fields{rest: part})
		default:
			e.erase(part)
		}
	}
}

// A helloField is a field of a client hello that gives the length of what follows, or a type.
type helloField uint8

const (
	helloStart helloField = iota
	sessionLength
	cookieLength
	ciphersLength
	compressionLength
	extensionsLength
	extensionHeader
)

// A helloScanner follows the body of a client hello.
type helloScanner struct {
	number bigEndian
	// Before the next field come kept bytes that stay, and then erased bytes that do not.
	kept, erased uint32
	next         helloField
	hasCookie    bool
}

func (s *helloScanner) scan(e *eraser, f fields) {
	const versionSize, nameHeader, authoritiesExtension = 2, 5, 47
	sizes := [...]uint8{sessionLength: 1, cookieLength: 1, ciphersLength: 2, compressionLength: 1, extensionsLength: 2, extensionHeader: 4}
	for len(f.rest) > 0 {
		takeCounted(&f, &s.kept)
		e.erase(takeCounted(&f, &s.erased))
		value, whole := s.number.read(&f, sizes[s.next])
		if !whole {
			return
		}
		switch size := uint32(uint16(value)); {
		case s.next == helloStart:
			s.kept = versionSize + randomSize
		case s.next == extensionsLength:
		case s.next == extensionHeader && value>>16 == serverNameExtension:
			s.kept = min(size, nameHeader)
			s.erased = size - s.kept
		case s.next == extensionHeader && value>>16 == authoritiesExtension:
			s.erased = size
		default:
			s.kept = size
		}
		s.next = min(s.next+1, extensionHeader)
		if s.next == cookieLength && !s.hasCookie {
			s.next++
		}
	}
}

// inDTLS zeroes the names in the clear handshake records of a datagram. Fragments
// may come in any order, so one that does not begin a hello is zeroed whole.
func (e *eraser) inDTLS(datagram []byte) {
	start := 0
	if !isDTLSRecord(datagram) {
		start = findRecord(datagram, isDTLSRecord)
	}
	if start < 0 {
		return
	}
	for records := (fields{rest: datagram[start:]}); isDTLSRecord(records.rest); {
		header := records.take(dtlsRecordHeader - 2)
		content := fields{rest: records.takeAtMost(records.uint16())}
		isClear := header[0] == handshakeRecord && be16(header[3:]) == 0
		for isClear && len(content.rest) >= dtlsFragmentHeader {
			header := content.take(dtlsFragmentHeader)
			switch fragment := content.takeAtMost(be24(header[9:])); {
			case isNameless(header[0]):
			case header[0] == clientHello && be24(header[6:]) == 0:
				hello := helloScanner{hasCookie: true}
				hello.scan(e, fields{rest: fragment})
			default:
				e.erase(fragment)
			}
		}
	}
}
