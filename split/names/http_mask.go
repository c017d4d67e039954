package names

import "bytes"

// A linePart is where in a line of text a lineScanner is.
type linePart uint8

const (
	lineStart    linePart = iota
	firstWord             // a method, or the name of a header
	urlScheme             // of a request's target
	beforeHost            // blanks and slashes
	inHost                // with any user and password
	inBrackets            // of an IPv6 address
	inPort                // digits after a colon
	erasedValue           // up to the end of the line
	otherValue            // of a header that only may hold a name
	restOfLine            // which has no name
	http2Preface          // the first word of one has been read
)

// longestHeaderName exceeds the length of every header name that partOfHeader knows.
const longestHeaderName = 40

// A lineScanner zeroes the names in the lines of HTTP/1 and of protocols like it, such
// as SIP and SMTP. It is apart from the Parser's reader of requests, which buffers lines
// and skips bodies. A mask cannot buffer, and must not rely on a stated length, so it
// looks at every line a byte at a time.
type lineScanner struct {
	word     [longestHeaderName]byte
	wordSize uint8
	part     linePart
	// mayFold is set after a header that holds a name. A line that begins with a blank continues that header.
	mayFold bool
	// inHeaders is set from the first line of a request or a response to the next blank line.
	inHeaders bool
	// sawHTTP is set once a request, a response or a header with a name has been seen.
	sawHTTP bool
}

// scanLine takes bytes up to the end of a line, or of the first word of HTTP/2's preface.
func (s *lineScanner) scanLine(e *eraser, c *cursor) {
	line := c.rest
	end := lineEnd(line)
	if end >= 0 {
		line = line[:end]
	}
	for at := 0; at < len(line) && s.part != restOfLine; at++ {
		if s.part == otherValue {
			e.inText(line[at:])
			break
		}
		if s.take(line[at]) {
			e.erase(line[at : at+1])
		}
		if s.part == http2Preface {
			c.take(at + 1)
			return
		}
	}
	c.take(len(line))
	if end >= 0 {
		c.take(1)
		s.inHeaders = s.inHeaders && s.part != lineStart
		s.part, s.wordSize = lineStart, 0
	}
}

// take reports whether the next byte of a line belongs to a name.
func (s *lineScanner) take(b byte) (isName bool) {
	isBlank := b == ' ' || b == '\t' || b == '\r'
	switch s.part {
	case lineStart:
		if s.mayFold && isBlank && b != '\r' {
			s.part = erasedValue
			return false
		}
		s.part = firstWord
		s.mayFold = false
		s.inHeaders = s.inHeaders && b != '\r'
		s.takeFirstWord(b)
	case firstWord:
		s.takeFirstWord(b)
	case urlScheme:
		if b == ':' {
			s.part = beforeHost
		} else if !isLetter(b) {
			s.part = restOfLine
		}
	case beforeHost:
		if !isBlank && b != '/' {
			s.part = inHost
			return s.take(b)
		}
	case inHost, inBrackets, inPort:
		return s.takeAuthority(b, isBlank)
	case erasedValue:
		return !isBlank
	case otherValue, restOfLine, http2Preface:
	}
	return false
}

func (s *lineScanner) takeAuthority(b byte, isBlank bool) (isName bool) {
	switch {
	case isBlank && s.mayFold: // a header may list several hosts
		s.part = inHost
		return false
	case isBlank, b == '/', b == '?':
		s.part = restOfLine
		return false
	case b == ':' && s.part != inBrackets, s.part == inPort && isDigit(b):
		s.part = inPort
		return false
	case b == '[':
		s.part = inBrackets
	case b == ']', s.part == inPort:
		s.part = inHost
	}
	return true
}

func (s *lineScanner) takeFirstWord(b byte) {
	switch word := s.word[:s.wordSize]; {
	case b == ':':
		s.part = partOfHeader(word)
		s.mayFold = s.part != restOfLine
		s.sawHTTP = s.sawHTTP || s.mayFold
		if s.inHeaders && !s.mayFold && !hasPrefixFold(word, "accept") && !hasPrefixFold(word, "content-") {
			s.part = otherValue // but not a media type, which may have dots
		}
	case b == ' ':
		s.takeMethod(word)
	case b == '/' && string(word) == "HTTP":
		s.part = restOfLine
		s.sawHTTP, s.inHeaders = true, true
	case (isLetter(b) || b == '-') && len(word) < len(s.word):
		s.word[s.wordSize] = b
		s.wordSize++
	default:
		s.part = restOfLine
	}
}

func (s *lineScanner) takeMethod(word []byte) {
	s.part = restOfLine
	switch string(word) {
	case "PRI":
		s.part = http2Preface
	case "CONNECT", "EHLO", "HELO":
		s.part = beforeHost
		s.sawHTTP = true
	case "GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "TRACE", "PATCH", "PROPFIND", "DESCRIBE", "SETUP", "PLAY", "TEARDOWN":
		s.part = urlScheme
		s.sawHTTP, s.inHeaders = true, true
	default:
		if len(word) >= len("GET") && !bytes.ContainsFunc(word, func(r rune) bool { return r > 'Z' }) {
			s.part = urlScheme
		}
	}
}

// partOfHeader says what is zeroed of a header. A URL is zeroed whole, since its
// path and query often repeat a name.
func partOfHeader(name []byte) linePart {
	if hasSuffixFold(name, "host") {
		return beforeHost
	}
	for _, suffix := range [...]string{
		"referer", "referrer", "origin", "location", "forwarded", "forwarded-server", "via", "link", "refresh",
		"alt-svc", "alt-used", "set-cookie", "security-policy", "report-only", "report-to", "authenticate",
	} {
		if hasSuffixFold(name, suffix) {
			return erasedValue
		}
	}
	return restOfLine
}

// mayContinueHeader reports whether the first line of data could be the end of a header.
func mayContinueHeader(data []byte) bool {
	for _, b := range data {
		if b < ' ' && b != '\t' && b != '\r' {
			return b == '\n'
		}
	}
	return true
}

// beginsHTTP reports whether data surely begins with a request, a response or HTTP/2's preface.
func beginsHTTP(data []byte) bool {
	line, _, _ := bytes.Cut(data, []byte{'\n'})
	_, isRequest := parseRequestLine(line)
	return isRequest || isResponse(data) || bytes.HasPrefix(data, []byte(http2ClientPreface))
}
