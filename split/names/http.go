package names

import (
	"bytes"
)

// maxMethod is the length of the longest method that is recognised.
const maxMethod = 24

// mayBeRequest reports whether data, as far as it goes, is a method and a space.
func mayBeRequest(data []byte) bool {
	for i, c := range data {
		switch {
		case c == ' ':
			return i >= len("GET")
		case i == maxMethod, !isLetter(c) && (i == 0 || c != '-' && c != '_'):
			return false
		}
	}
	return len(data) > 0
}

func isResponse(data []byte) bool { return bytes.HasPrefix(data, []byte("HTTP/1.")) }

// beginHTTPResponse reports whether data begins a response. A server names no host, so that finishes the direction.
func (p *Parser) beginHTTPResponse(s *Stream, data []byte) bool {
	if !isResponse(data) || s.flags&sawMessage != 0 {
		return false
	}
	p.reportApp(HTTP)
	s.state = finished
	return true
}

// beginHTTPRequest reports whether data may begin a request.
func (s *Stream) beginHTTPRequest(data []byte) bool {
	isLikelyText := !isUpper(data[0]) && len(data) <= maxMethod
	if isLikelyText || !mayBeRequest(data) {
		return false
	}
	s.state = inRequestLine
	return true
}

// parseRequestLine returns the target of a line like "GET /a HTTP/1.1".
func parseRequestLine(line []byte) (target []byte, ok bool) {
	const version = " HTTP/1."
	line = trimBlanks(line)
	space := bytes.IndexByte(line, ' ')
	end := len(line) - len(version) - 1
	switch {
	case space < 0 || !mayBeRequest(line):
		return nil, false
	case end >= space && hasPrefixFold(line[end:], " http/1."):
		return trimBlanks(line[space:end]), true
	}
	// Servers also answer when the version is mangled or missing, and evasive clients know it.
	switch string(line[:space]) {
	case "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH":
		target = trimBlanks(line[space:])
		return nil, (target[0] == '/' || isResponse(target)) && !bytes.Contains(target, []byte(" RTSP/"))
	}
	return nil, false
}

// hostOfTarget returns the host in a request to a proxy: that of a URL, or of CONNECT's host:port.
func hostOfTarget(line, target []byte) []byte {
	const maxScheme = 8
	if len(target) == 0 || target[0] == '/' {
		return nil
	}
	if at := bytes.Index(target[:min(len(target), maxScheme)], []byte("://")); at > 0 {
		target = target[at+len("://"):]
	} else if !bytes.HasPrefix(line, []byte("CONNECT ")) {
		return nil
	}
	if end := bytes.IndexAny(target, "/?# "); end >= 0 {
		target = target[:end]
	}
	return withoutPort(target[bytes.LastIndexByte(target, '@')+1:])
}

// lineEnd returns the offset of the first newline, or -1. It saves a call when a client sends a byte at a time.
func lineEnd(data []byte) int {
	if len(data) == 1 && data[0] != '\n' {
		return -1
	}
	return bytes.IndexByte(data, '\n')
}

// skipLine passes over the next bytes of a header that is of no interest.
func (s *Stream) skipLine(data []byte) (rest []byte) {
	end := lineEnd(data)
	s.state = inHeaders
	if end < 0 {
		s.state = inOtherHeader
		return nil
	}
	return data[end+1:]
}

// appendLine adds the next bytes of a line that spans segments, and returns the line
// so far. Only its head and tail are kept, since a request line ends in its version.
func (b *buffer) appendLine(part []byte) []byte {
	const headSize, tailSize = 512, 16
	head := min(len(part), max(0, headSize-len(b.data)))
	b.data = append(b.data, part[:head]...)
	if head < len(part) {
		b.data = append(b.data, part[max(head, len(part)-tailSize):]...)
		b.data = append(b.data[:headSize], b.data[max(headSize, len(b.data)-tailSize):]...)
	}
	return b.data
}

// isOtherHeader reports whether its first byte shows that a header is none of those in readHeader.
func isOtherHeader(first byte) bool {
	first |= 0x20
	return isLetter(first) && first != 'h' && first != 'c' && first != 't'
}

// readLine reads the next bytes of a line of a request, and acts on the line once it is whole.
func (p *Parser) readLine(s *Stream, data []byte) (rest []byte) {
	resumed := s.buffer != 0
	if s.state == inHeaders && !resumed && isOtherHeader(data[0]) {
		return s.skipLine(data)
	}
	line := data
	end := lineEnd(data)
	whole := end >= 0
	if whole {
		line, rest = data[:end], data[end+1:]
	}
	if resumed || !whole {
		line = p.buffers.need(&s.buffer).appendLine(line)
	}
	understood := true
	switch {
	case whole:
		understood = p.actOnLine(s, line)
		p.buffers.release(&s.buffer)
	case s.state == inRequestLine:
		understood = mayBeRequest(line) && bytes.IndexByte(data, 0) < 0
	}
	switch {
	case understood:
		return rest
	case resumed: // the buffered part may have been a false start
		s.misses += maxMisses / 4
		return p.restart(s, data)
	case whole && bytes.HasPrefix(line, []byte("PROXY ")): // a load balancer's preamble
		return p.restart(s, rest)
	}
	p.loseTrack(s)
	return nil
}

func (p *Parser) actOnLine(s *Stream, line []byte) (understood bool) {
	switch s.state {
	case inRequestLine:
		if s.flags&overUDP == 0 && p.beginHTTP2(s, line) {
			return true
		}
		target, ok := parseRequestLine(line)
		if ok {
			s.noteMessage()
			s.state, s.remaining = inHeaders, 0
			s.flags &^= chunked
			p.reportName(s.httpApp(), hostOfTarget(line, target))
		}
		return ok
	case inHeaders:
		p.readHeader(s, line)
	case inChunkSize:
		if len(trimBlanks(line)) == 0 { // the end of the chunk before
			return true
		}
		s.remaining, understood = parseSize(line, 16)
		if s.remaining > 0 {
			s.state = inBody
		} else {
			s.state = inHeaders // the trailer
			s.flags &^= chunked
		}
		return understood
	}
	return true
}

func (p *Parser) readHeader(s *Stream, line []byte) {
	if len(line) == 0 || len(line) == 1 && line[0] == '\r' {
		s.state = inBody
		if s.flags&chunked != 0 {
			s.remaining = 0
		}
		return
	}
	switch line[0] | 0x20 {
	case 'h':
		if host, ok := headerValue(line, "host:"); ok {
			p.reportName(s.httpApp(), withoutPort(host))
		}
	case 'c':
		if size, ok := headerValue(line, "content-length:"); ok {
			s.remaining, _ = parseSize(size, 10)
		}
	case 't':
		if codings, ok := headerValue(line, "transfer-encoding:"); ok && hasSuffixFold(codings, "chunked") {
			s.flags |= chunked
		}
	}
}

// httpApp returns the protocol of a request. SSDP and its kin only borrow the lines of HTTP.
func (s *Stream) httpApp() App {
	if s.flags&overUDP != 0 {
		return NoApp
	}
	return HTTP
}

// readHTTPDatagram reads a request over UDP, such as SSDP's.
func (p *Parser) readHTTPDatagram(datagram []byte) bool {
	if isResponse(datagram) {
		return true
	}
	if !mayBeRequest(datagram) {
		return false
	}
	s := Stream{state: inRequestLine, flags: overUDP}
	for line := range bytes.Lines(datagram) {
		line, whole := bytes.CutSuffix(line, []byte{'\n'})
		if !whole || !p.actOnLine(&s, line) || s.state != inHeaders {
			break
		}
	}
	return s.flags&sawMessage != 0
}

// headerValue returns the value of a header line with this lower-case name and colon.
func headerValue(line []byte, name string) (value []byte, ok bool) {
	if !hasPrefixFold(line, name) {
		return nil, false
	}
	return trimBlanks(line[len(name):]), true
}
