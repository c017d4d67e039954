package names

// A streamProtocol is what a direction of a TCP connection carries at some point.
type streamProtocol uint8

const (
	textProtocol streamProtocol = iota // or anything that is not known
	tlsProtocol
	http2Protocol
	dnsProtocol
)

// identifyingBytes is how much of a direction's start shows its protocol.
const identifyingBytes = 24

// A streamScanner zeroes the names in bytes that come in order, however they are
// divided. It passes them to the scanner of their protocol.
type streamScanner struct {
	lines    lineScanner
	tls      tlsScanner
	http2    http2Scanner
	dns      dnsScanner
	protocol streamProtocol
	// scanned counts the direction's bytes, up to identifyingBytes.
	scanned uint8
	// inCiphertext is set after a hole in encrypted records, until a segment begins a message.
	inCiphertext bool
}

// zero zeroes the names in a segment, and whatever else a fallback asks for.
func (s *streamScanner) zero(e *eraser, ports Ports, data []byte, level fallback) {
	switch {
	case level >= zeroHandshake:
		e.erase(data)
		return
	case level == zeroFirstLine && mayContinueHeader(data):
		s.lines.part = erasedValue
		s.lines.mayFold = true
	}
	s.inCiphertext = s.inCiphertext && !beginsMessage(ports, data)
	if s.inCiphertext {
		return
	}
	wasEncrypted := s.isEncrypted()
	s.scan(e, ports, data)
	if wasEncrypted && s.isEncrypted() {
		return
	}
	e.inServerNameExtensions(data)
	if level == zeroWords {
		e.inUnknownBytes(data)
	}
}

func (s *streamScanner) isEncrypted() bool {
	return s.inCiphertext || s.protocol == tlsProtocol && s.tls.encrypted
}

// fallback returns what must be zeroed after a hole at this point.
func (s *streamScanner) fallback() fallback {
	switch {
	case s.protocol == http2Protocol, s.protocol == dnsProtocol:
		return zeroAll
	case s.isEncrypted():
		return noFallback
	case s.protocol == tlsProtocol, s.scanned < identifyingBytes:
		return zeroHandshake
	case s.lines.sawHTTP:
		return zeroFirstLine
	}
	return zeroWords
}

// beginsMessage reports whether a segment can be scanned without the bytes before it.
func beginsMessage(ports Ports, data []byte) bool {
	return beginsHandshake(data) || beginsOtherRecord(data) || beginsHTTP(data) || beginsDNSMessage(ports, data) || areHTTP2Frames(data)
}

// scan zeroes the names in the next segment.
func (s *streamScanner) scan(e *eraser, ports Ports, data []byte) {
	c := cursor{rest: data}
	if s.protocol == textProtocol {
		s.recognise(e, ports, &c)
	}
	for len(c.rest) > 0 {
		understood := true
		switch s.protocol {
		case tlsProtocol:
			understood = s.tls.scan(e, &c)
		case http2Protocol:
			understood = s.http2.scan(e, &c)
		case dnsProtocol:
			understood = s.dns.scan(e, &c)
		case textProtocol:
			s.scanText(e, &c)
		}
		if !understood {
			s.protocol, s.lines = textProtocol, lineScanner{sawHTTP: s.lines.sawHTTP}
			s.scanLine(e, &c)
		}
	}
	s.scanned = uint8(min(int(s.scanned)+len(data), identifyingBytes))
}

// recognise looks for a protocol other than text at the start of a segment, or after a preamble there.
func (s *streamScanner) recognise(e *eraser, ports Ports, c *cursor) {
	switch data := c.rest; {
	case mayBeHandshakeRecord(data), beginsOtherRecord(data):
		s.protocol, s.tls = tlsProtocol, tlsScanner{}
	case beginsDNSMessage(ports, data), ports.areDNS() && s.scanned == 0 && !beginsHTTP(data):
		s.protocol, s.dns = dnsProtocol, dnsScanner{}
	case areHTTP2Frames(data):
		s.protocol, s.http2 = http2Protocol, http2Scanner{http2Reader{confirmed: true}}
	default:
		if record := findRecord(data, beginsHandshake); record != nil {
			preamble := cursor{rest: c.take(len(data) - len(record))}
			for len(preamble.rest) > 0 && s.lines.part != http2Preface {
				s.lines.scanLine(e, &preamble)
			}
			s.protocol, s.tls = tlsProtocol, tlsScanner{}
		}
	}
}

// scanText scans a line, unless another protocol begins there, as after CONNECT or an upgrade.
func (s *streamScanner) scanText(e *eraser, c *cursor) {
	switch atStart := s.lines.part == lineStart; {
	case atStart && mayBeHandshakeRecord(c.rest):
		s.protocol, s.tls = tlsProtocol, tlsScanner{}
	case atStart && (s.scanned == 0 || s.lines.sawHTTP) && mayBeSettings(c.rest):
		s.protocol, s.http2 = http2Protocol, http2Scanner{}
	default:
		s.scanLine(e, c)
	}
}

// scanLine scans a line. At the first word of a client's preface, it changes to HTTP/2, whose scanner checks the rest.
func (s *streamScanner) scanLine(e *eraser, c *cursor) {
	s.lines.scanLine(e, c)
	if s.lines.part == http2Preface {
		s.protocol, s.http2 = http2Protocol, http2Scanner{http2Reader{preface: uint8(len(http2ClientPreface) - len("PRI "))}}
	}
}
