package names

import "github.com/capsplit/capsplit/internal/tlswire"

// maxPreamble is how far into a payload a handshake is looked for. Proxies, SQL
// Server, OpenVPN, TURN and CAPWAP put a header of their own before it.
const maxPreamble = 256

// beginTLS reports whether data begins a TLS record. Only a client hello has a
// name, so any other record finishes the direction.
func (p *Parser) beginTLS(s *Stream, data []byte) bool {
	if !tlswire.MayBeRecord(data) {
		return false
	}
	// Long after a hole, the bytes may be those of a body that only look like a record.
	isInStep := s.flags&afterHole == 0 || s.misses == 0
	switch {
	case tlswire.MayBeClientHello(data):
		s.state = inHello
	case len(data) >= tlswire.RecordHeader && isInStep:
		p.reportApp(TLS)
		s.state = finished
	default:
		return false
	}
	return true
}

// findHello returns data from where a TLS or DTLS client hello begins after a preamble, or nil.
func findHello(data []byte) []byte {
	return findRecord(data, func(record []byte) bool {
		message, _ := tlswire.FirstMessage(record)
		return len(message.Body) > 0 && tlswire.MayBeClientHello(record) || tlswire.IsDTLSClientHello(record)
	})
}

// readTLS reads the next bytes of the records that hold a client hello. It returns
// the bytes that are to be read as something else.
func (p *Parser) readTLS(s *Stream, data []byte) (rest []byte) {
	if message, _ := tlswire.FirstMessage(data); s.buffer == 0 && len(message.Body) > 0 && message.IsWhole() {
		p.readMessage(TLS, message)
		s.state = finished
		return nil
	}
	b := p.buffers.need(&s.buffer)
	for unread := data; len(unread) > 0; {
		content, after, ok := b.records.Next(unread)
		if ok && mayBeHandshakeRecord(b.records.Header()) {
			b.data = append(b.data, content...)
			unread = after
			continue
		}
		if len(b.data) == 0 {
			return p.restart(s, data)
		}
		p.readHandshake(TLS, b.data) // early data may follow the hello
		s.state = finished
		return nil
	}
	if p.readHandshake(TLS, b.data) {
		p.reportApp(TLS)
		s.state = finished
	}
	return nil
}

// readSSL2Hello reports whether data is a client hello in the format of SSL 2. That
// has no name, but its challenge serves as a client random.
//
//	length (2, top bit set) | 1 | version (2) | three lengths (2 each) | ciphers | session | challenge
func (p *Parser) readSSL2Hello(s *Stream, data []byte) bool {
	const header, ssl2 = 11, 2
	if len(data) < header || data[0]&0x80 == 0 || data[2] != tlswire.ClientHello {
		return false
	}
	if data[3] != tlswire.Major && be16(data[3:]) != ssl2 {
		return false
	}
	challengeAt := header + be16(data[5:]) + be16(data[7:])
	challengeSize := be16(data[9:])
	if end := challengeAt + challengeSize; end != 2+be16(data)&0x7fff || end > len(data) || challengeSize > tlswire.RandomSize {
		return false
	}
	p.message = append(p.message[:0], make([]byte, tlswire.RandomSize-challengeSize)...)
	p.message = append(p.message, data[challengeAt:][:challengeSize]...)
	p.hello = Hello{Random: p.message, whole: true}
	p.report(Finding{App: TLS, Hello: &p.hello})
	s.state = finished
	return true
}

// mayBeHandshakeRecord reports whether data, as far as it goes, is a handshake record.
func mayBeHandshakeRecord(data []byte) bool {
	return len(data) > 0 && data[0] == tlswire.Handshake && tlswire.MayBeRecord(data)
}

// findRecord returns data from the first handshake record after a preamble that passes a test, or nil.
func findRecord(data []byte, passes func([]byte) bool) []byte {
	for record := range tlswire.HandshakeStarts(data, maxPreamble) {
		if passes(record) {
			return record
		}
	}
	return nil
}
