package names

import (
	"bytes"
	"math"
)

const (
	maxMethod = 24
	// Of a line that spans segments, only so much of the head and tail is kept.
	lineHead, lineTail = 512, 16
)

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

// parseRequestLine returns the target of a line like "GET /a HTTP/1.1".
func parseRequestLine(line []byte) (target []byte, ok bool) {
	const version = " HTTP/1."
	line = trimBlanks(line)
	space, end := bytes.IndexByte(line, ' '), len(line)-len(version)-1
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

// headerValue returns the value of a header line with this lower-case name and colon.
func headerValue(line []byte, name string) (value []byte, ok bool) {
	if !hasPrefixFold(line, name) {
		return nil, false
	}
	return trimBlanks(line[len(name):]), true
}

func hasPrefixFold(data []byte, lower string) bool {
	if len(data) < len(lower) {
		return false
	}
	for i := range len(lower) {
		if c := data[i]; c != lower[i] && (c|0x20 != lower[i] || !isLetter(c)) {
			return false
		}
	}
	return true
}

func trimBlanks(text []byte) []byte {
	isBlank := func(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// parseSize reads the digits that begin text, and reports false if there are none.
// A size of 4 GiB or more is cut, so the parser loses track inside such a body.
func parseSize(text []byte, base uint64) (_ uint32, ok bool) {
	var size uint64
	for _, c := range text {
		digit := base
		if isLetter(c) {
			digit = uint64(c|0x20-'a') + 10
		} else if isDigit(c) {
			digit = uint64(c - '0')
		}
		if digit >= base {
			break
		}
		size, ok = min(size*base+digit, math.MaxUint32), true
	}
	return uint32(size), ok
}

// lineEnd is bytes.IndexByte for a newline, without the call for a client that sends a byte at a time.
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

// readLine takes the next bytes of a line of a request, and acts on it once it is whole.
func (p *Parser) readLine(s *Stream, data []byte) (rest []byte) {
	resumed := s.hold != 0
	if first := data[0] | 0x20; s.state == inHeaders && !resumed && isLetter(first) && first != 'h' && first != 'c' && first != 't' {
		return s.skipLine(data)
	}
	line, whole := data, false
	if end := lineEnd(data); end >= 0 {
		line, rest, whole = data[:end], data[end+1:], true
	}
	if resumed || !whole {
		h := p.holds.need(&s.hold)
		head := min(len(line), max(0, lineHead-len(h.data)))
		h.data = append(h.data, line[:head]...)
		if head < len(line) {
			h.data = append(h.data, line[max(head, len(line)-lineTail):]...)
			h.data = append(h.data[:lineHead], h.data[max(lineHead, len(h.data)-lineTail):]...)
		}
		line = h.data
	}
	understood := true
	switch {
	case whole:
		understood = p.actOnLine(s, line)
		p.holds.release(&s.hold)
	case s.state == inRequestLine:
		understood = mayBeRequest(line) && bytes.IndexByte(data, 0) < 0
	}
	switch {
	case understood:
		return rest
	case resumed: // what was held may have been a false start
		s.misses += maxMisses / 4
		return p.retry(s, data)
	case whole && bytes.HasPrefix(line, []byte("PROXY ")): // a load balancer's preamble
		return p.retry(s, rest)
	}
	p.loseTrack(s)
	return nil
}

func (p *Parser) actOnLine(s *Stream, line []byte) (understood bool) {
	switch s.state {
	case inRequestLine:
		target, ok := parseRequestLine(line)
		if ok {
			s.state, s.remaining, s.misses, s.flags = inHeaders, 0, 0, s.flags&^chunked|spoke
			p.reportName(HTTP, hostOfTarget(line, target))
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
			s.state, s.flags = inHeaders, s.flags&^chunked // the trailer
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
			p.reportName(HTTP, withoutPort(host))
		}
	case 'c':
		if size, ok := headerValue(line, "content-length:"); ok {
			s.remaining, _ = parseSize(size, 10)
		}
	case 't':
		if codings, ok := headerValue(line, "transfer-encoding:"); ok && hasPrefixFold(codings[max(0, len(codings)-len("chunked")):], "chunked") {
			s.flags |= chunked
		}
	}
}

// readHTTPDatagram reads a request over UDP, such as SSDP's.
func (p *Parser) readHTTPDatagram(datagram []byte) bool {
	if isResponse(datagram) {
		p.reportApp(HTTP)
		return true
	}
	if !mayBeRequest(datagram) {
		return false
	}
	s := Stream{state: inRequestLine}
	for line := range bytes.Lines(datagram) {
		line, whole := bytes.CutSuffix(line, []byte{'\n'})
		if !whole || !p.actOnLine(&s, line) || s.state != inHeaders {
			break
		}
	}
	return s.flags&spoke != 0
}
