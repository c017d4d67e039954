package names

import (
	"bytes"
	"math"
)

// A Stream is the state of one direction of a TCP connection. The zero value has seen nothing.
type Stream struct {
	// remaining counts bytes to pass over, or those left of a TLS record.
	remaining uint32
	hold      holdID
	// misses counts the segments or datagrams in a row that began with nothing known.
	misses uint16
	state  streamState
	flags  streamFlags
}

type streamState uint8

const (
	betweenMessages streamState = iota
	inHello
	inDNSMessage
	inRequestLine
	inHeaders
	inOtherHeader
	inChunkSize
	inBody
	finished
)

type streamFlags uint8

const (
	chunked streamFlags = 1 << iota // the present request's body comes in chunks
	spoke                           // there has been an HTTP request or a DNS message
	holed                           // bytes were lost since then, so a message may follow any number of misses
)

// maxMisses allows for a greeting, a proxy's negotiation, or a dialogue that ends in STARTTLS.
const maxMisses = 64

// Finished reports whether the direction can hold no more names.
func (s *Stream) Finished() bool { return s.state == finished }

// InMessage reports whether the direction, of TCP or UDP, has stopped short of
// the end of a hello, a request's headers or a DNS message.
func (s *Stream) InMessage() bool {
	return s.hold != 0 || inHello <= s.state && s.state <= inOtherHeader
}

// ReadStream takes the next bytes of a direction, a segment at a time. Where it
// has lost track, or never had it, it looks for a message at the start of each.
func (p *Parser) ReadStream(s *Stream, ports Ports, data []byte) {
	if p.holds.isLost(&s.hold) {
		p.loseTrack(s)
	}
	for len(data) > 0 && s.state != finished {
		switch s.state {
		case betweenMessages:
			data = p.recognise(s, ports, data)
		case inHello:
			data = p.readTLS(s, data)
		case inDNSMessage:
			data = p.readDNSStream(s, data)
		case inBody:
			data = data[s.skip(uint32(len(data))):]
		case inOtherHeader:
			data = s.skipLine(data)
		default:
			data = p.readLine(s, data)
		}
	}
	if s.state == finished {
		p.holds.release(&s.hold)
	}
	if s.hold != 0 {
		p.holds.charge(s.hold)
	}
}

// UnknownSize is the size of a hole that was not measured.
const UnknownSize = math.MaxUint64

// SkipStream notes that the next bytes of a direction were not captured.
func (p *Parser) SkipStream(s *Stream, size uint64) {
	switch {
	case s.state == finished, size == 0:
	case s.state == inBody && size <= uint64(s.remaining):
		s.skip(uint32(size))
	default:
		p.retry(s, nil)
		if s.flags&spoke != 0 {
			s.flags |= holed
		}
	}
}

// ResetStream frees what is held for a direction, and makes it ready for another connection.
func (p *Parser) ResetStream(s *Stream) {
	p.holds.release(&s.hold)
	*s = Stream{}
}

// skip passes over up to size bytes of a body, and returns how many.
func (s *Stream) skip(size uint32) uint32 {
	size = min(size, s.remaining)
	s.remaining -= size
	if s.remaining == 0 {
		s.state = betweenMessages
		if s.flags&chunked != 0 {
			s.state = inChunkSize
		}
	}
	return size
}

// recognise sets the state for the message that data begins, and returns what is to be read in it.
func (p *Parser) recognise(s *Stream, ports Ports, data []byte) (rest []byte) {
	inStep := s.flags&holed == 0
	switch {
	case inStep && s.misses >= maxMisses:
		s.state = finished
	case mayBeHello(data):
		s.state = inHello
	case len(data) >= tlsRecordHeader && mayBeRecord(data) && (inStep || s.misses == 0):
		p.reportApp(TLS)
		s.state = finished
	case isResponse(data) && s.flags&spoke == 0:
		p.reportApp(HTTP)
		s.state = finished
	case ports.areDNS() && mayBeDNSStream(data) && (len(data) < dnsLengthSize+dnsHeader || !mayBeRequest(data)),
		len(data) > dnsLengthSize && be16(data) == len(data)-dnsLengthSize && isStrayDNS(data[dnsLengthSize:], ports):
		s.state = inDNSMessage
	case (isCapital(data[0]) || len(data) > maxMethod) && mayBeRequest(data): // a few small letters are more likely to be text
		s.state = inRequestLine
	case data[0] == '\r', data[0] == '\n':
		return bytes.TrimLeft(data, "\r\n")
	case p.readOldHello(data):
		s.state = finished
	default:
		data = afterPreamble(data)
		if data == nil {
			p.loseTrack(s)
		}
	}
	return data
}

// afterPreamble returns data from where a message begins after another protocol's header, or nil.
func afterPreamble(data []byte) []byte {
	// The signature of the PROXY protocol's second version, less the blank lines that begin it.
	const proxySignature, proxyHeader = "\x00\r\nQUIT\n", 12
	if len(data) >= proxyHeader && bytes.HasPrefix(data, []byte(proxySignature)) {
		return data[min(len(data), proxyHeader+be16(data[proxyHeader-2:])):]
	}
	if hello := findHello(data); mayBeHello(hello) {
		return hello
	}
	return nil
}

// retry drops the present message, and returns data to be read as the start of another.
func (p *Parser) retry(s *Stream, data []byte) []byte {
	p.holds.release(&s.hold)
	s.state, s.remaining, s.flags = betweenMessages, 0, s.flags&^chunked
	return data
}

// loseTrack gives up on the present segment, and on the direction after too many.
func (p *Parser) loseTrack(s *Stream) {
	p.retry(s, nil)
	s.misses++
	if s.misses >= maxMisses && s.flags&holed == 0 {
		s.state = finished
	}
}
