package names

import (
	"bytes"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// A Stream is a Parser's state for one direction of a TCP connection. The zero value has seen nothing.
type Stream struct {
	// remaining counts the bytes of a body that are still to be skipped.
	remaining uint32
	buffer    bufferID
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
	inOtherHeader // one that is skipped
	inChunkSize
	inBody
	inHTTP2
	finished
)

type streamFlags uint8

const (
	chunked    streamFlags = 1 << iota // the present request's body comes in chunks
	sawMessage                         // there has been an HTTP request or a DNS message
	afterHole                          // bytes were lost after that, so another may follow any number of misses
	sawHTTP2                           // there has been the preface of HTTP/2
	overUDP                            // the lines are those of a datagram
)

// maxMisses allows for a greeting, a proxy's negotiation, or a dialogue that ends in STARTTLS.
const maxMisses = 64

// Finished reports whether the direction can hold no more names.
func (s *Stream) Finished() bool { return s.state == finished }

// inMessage reports whether the direction, of TCP or UDP, has stopped short of
// the end of a hello, a request's headers or a DNS message.
func (s *Stream) inMessage() bool {
	return s.buffer != 0 && s.state != inHTTP2 || inHello <= s.state && s.state <= inOtherHeader
}

// noteMessage records that a message was understood.
func (s *Stream) noteMessage() {
	s.misses = 0
	s.flags |= sawMessage
}

func (s *Stream) hasTooManyMisses() bool { return s.misses >= maxMisses && s.flags&afterHole == 0 }

// ReadStream reads the next bytes of a direction, a segment at a time. While it
// does not know where messages begin, it looks for one at the start of each segment.
func (p *Parser) ReadStream(s *Stream, ports Ports, data []byte) {
	if p.buffers.checkEvicted(&s.buffer) {
		p.loseTrack(s)
	}
	for len(data) > 0 && s.state != finished {
		switch s.state {
		case betweenMessages:
			data = p.beginMessage(s, ports, data)
		case inHello:
			data = p.readTLS(s, data)
		case inDNSMessage:
			data = p.readDNSStream(s, data)
		case inBody:
			data = s.skipBody(data)
		case inHTTP2:
			p.readHTTP2(s, data)
			data = nil
		case inOtherHeader:
			data = s.skipLine(data)
		default:
			data = p.readLine(s, data)
		}
	}
	if s.state == finished {
		p.buffers.release(&s.buffer)
	}
	if s.buffer != 0 {
		p.buffers.charge(s.buffer)
	}
}

// skipHole notes that the next bytes of a direction were not captured.
func (p *Parser) skipHole(s *Stream) {
	if s.state == finished {
		return
	}
	p.restart(s, nil)
	if s.flags&sawMessage != 0 {
		s.flags |= afterHole
	}
}

// ResetStream frees a direction's buffer, and makes it ready for another connection.
func (p *Parser) ResetStream(s *Stream) {
	p.buffers.release(&s.buffer)
	*s = Stream{}
}

// beginMessage sets the state for the message that data begins, and returns the
// bytes to be read in that state. The protocols are tried in order.
func (p *Parser) beginMessage(s *Stream, ports Ports, data []byte) (rest []byte) {
	switch {
	case s.hasTooManyMisses():
		s.state = finished
	case p.resumeHTTP2(s, data):
	case p.beginTLS(s, data):
	case p.beginHTTPResponse(s, data):
	case s.beginDNS(ports, data):
	case s.beginHTTPRequest(data):
	case p.readSSL2Hello(s, data):
	case data[0] == '\r', data[0] == '\n':
		return bytes.TrimLeft(data, "\r\n")
	default:
		data = afterPreamble(data)
		if data == nil {
			p.loseTrack(s)
		}
	}
	return data
}

// skipBody returns the bytes of data that lie after the present body or chunk.
func (s *Stream) skipBody(data []byte) (rest []byte) {
	c := cursor{rest: data}
	c.takeCounted(&s.remaining)
	if s.remaining == 0 {
		s.state = betweenMessages
		if s.flags&chunked != 0 {
			s.state = inChunkSize
		}
	}
	return c.rest
}

// afterPreamble returns data from where a message begins after another protocol's header, or nil.
func afterPreamble(data []byte) []byte {
	// This is the signature of the PROXY protocol's second version, less the blank lines that begin it.
	const proxySignature, proxyHeader = "\x00\r\nQUIT\n", 12
	if len(data) >= proxyHeader && bytes.HasPrefix(data, []byte(proxySignature)) {
		return data[min(len(data), proxyHeader+be16(data[proxyHeader-2:])):]
	}
	if hello := findHello(data); tlswire.MayBeClientHello(hello) {
		return hello
	}
	return nil
}

// restart drops the present message, and returns data to be read as the start of another.
func (p *Parser) restart(s *Stream, data []byte) []byte {
	p.buffers.release(&s.buffer)
	s.state, s.remaining = betweenMessages, 0
	s.flags &^= chunked
	return data
}

// loseTrack gives up on the present segment, and on the direction after too many.
func (p *Parser) loseTrack(s *Stream) {
	p.restart(s, nil)
	s.misses++
	if s.hasTooManyMisses() {
		s.state = finished
	}
}
