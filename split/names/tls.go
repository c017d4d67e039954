package names

import "bytes"

// A TLS record. Frozen: it is TLS's.
//
//	type | 3, minor | length (2) | content
const (
	changeCipherRecord = 20
	handshakeRecord    = 22
	dataRecord         = 23
	tlsMajor           = 3
	maxTLSMinor        = 4
	tlsRecordHeader    = 5
	maxRecord          = 1<<14 + 2048

	// maxPreamble is how far into a payload a hello is looked for. Proxies, SQL
	// Server, OpenVPN, TURN and CAPWAP put a header of their own before it.
	maxPreamble = 256
)

// mayBeRecord reports whether data, as far as it goes, is a TLS record.
func mayBeRecord(data []byte) bool {
	return len(data) > 0 && changeCipherRecord <= data[0] && data[0] <= dataRecord &&
		(len(data) < 2 || data[1] == tlsMajor) && (len(data) < 3 || data[2] <= maxTLSMinor) &&
		(len(data) < tlsRecordHeader || 0 < be16(data[3:]) && be16(data[3:]) <= maxRecord)
}

// mayBeHello reports whether data, as far as it goes, is a record that begins a client hello.
func mayBeHello(data []byte) bool {
	if !mayBeRecord(data) || data[0] != handshakeRecord {
		return false
	}
	m := recordContent(data)
	return (len(m) < 1 || m[0] == clientHello) && (len(m) < 2 || m[1] == 0) &&
		(len(m) < handshakeHeader || be24(m[1:]) >= minHello) && (len(m) <= handshakeHeader || m[handshakeHeader] == tlsMajor)
}

// recordContent returns as much of a record's content as data has.
func recordContent(data []byte) []byte {
	if len(data) < tlsRecordHeader {
		return nil
	}
	return data[tlsRecordHeader:min(len(data), tlsRecordHeader+be16(data[3:]))]
}

// findHello returns data from where a TLS or DTLS hello begins after a preamble, or nil.
func findHello(data []byte) []byte {
	for at, end := 0, min(len(data), maxPreamble); ; at++ {
		skip := bytes.IndexByte(data[at:end], handshakeRecord)
		if skip < 0 {
			return nil
		}
		at += skip
		if rest := data[at:]; mayBeHello(rest) && len(recordContent(rest)) > handshakeHeader || isDTLSHello(rest) {
			return rest
		}
	}
}

// readTLS takes the next bytes of the records that hold a hello. s.remaining is
// what is left of the present record, and the hold's owner is a partial record header.
func (p *Parser) readTLS(s *Stream, data []byte) (rest []byte) {
	if s.hold == 0 {
		if content := recordContent(data); len(content) > handshakeHeader && len(content)-handshakeHeader >= be24(content[1:]) {
			p.readHandshake(TLS, content)
			s.state = finished
			return nil
		}
	}
	h := p.holds.need(&s.hold)
	for f := (fields{rest: data}); len(f.rest) > 0; {
		if s.remaining > 0 {
			content := f.takeAtMost(int(s.remaining))
			h.data, s.remaining = append(h.data, content...), s.remaining-uint32(len(content))
			continue
		}
		h.owner = append(h.owner, f.takeAtMost(tlsRecordHeader-len(h.owner))...)
		if !mayBeRecord(h.owner) || h.owner[0] != handshakeRecord {
			if len(h.data) > 0 { // early data may follow the hello
				p.readHandshake(TLS, h.data)
				s.state = finished
				return nil
			}
			return p.retry(s, data)
		}
		if len(h.owner) == tlsRecordHeader {
			s.remaining, h.owner = uint32(be16(h.owner[3:])), h.owner[:0]
		}
	}
	if p.readHandshake(TLS, h.data) {
		p.reportApp(TLS)
		s.state = finished
	}
	return nil
}

// readOldHello recognises a client hello in the format of SSL 2, which has no name.
//
//	length (2, top bit set) | 1 | version (2) | three lengths (2 each) | ciphers | session | challenge
func (p *Parser) readOldHello(data []byte) bool {
	const header = 11
	if len(data) < header || data[0]&0x80 == 0 || data[2] != clientHello || data[3] != tlsMajor && be16(data[3:]) != 2 {
		return false
	}
	challengeAt, challengeSize := header+be16(data[5:])+be16(data[7:]), be16(data[9:])
	if end := challengeAt + challengeSize; end != 2+be16(data)&0x7fff || end > len(data) || challengeSize > randomSize {
		return false
	}
	p.message = append(p.message[:0], make([]byte, randomSize-challengeSize)...)
	p.message = append(p.message, data[challengeAt:][:challengeSize]...)
	p.hello = Hello{Random: p.message, Whole: true}
	p.finding = Finding{App: TLS, Hello: &p.hello}
	p.found(&p.finding)
	return true
}
