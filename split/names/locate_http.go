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

// longestHeaderName is more than any of those that hold names.
const longestHeaderName = 40

// A lineScanner finds names in the lines of HTTP/1 and of protocols like it. It
// looks at every line, so it need not know where bodies begin and end.
type lineScanner struct {
	word     [longestHeaderName]byte
	wordSize uint8
	part     linePart
	// folds is set after a header with a name, which a line that begins with a blank continues.
	folds bool
	// inHeaders is set from the first line of a request or a response to the next blank line.
	inHeaders bool
	// sawHTTP is set once a request, a response or a header with a name has been seen.
	sawHTTP bool
}

// scanLine takes bytes up to the end of a line, or of the first word of HTTP/2's preface.
func (s *lineScanner) scanLine(e *eraser, f *fields) {
	line, ends := f.rest, false
	if end := bytes.IndexByte(line, '\n'); end >= 0 {
		line, ends = line[:end], true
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
			f.take(at + 1)
			return
		}
	}
	f.take(len(line))
	if ends {
		f.take(1)
		s.inHeaders = s.inHeaders && s.part != lineStart
		s.part, s.wordSize = lineStart, 0
	}
}

// take reports whether the next byte of a line belongs to a name.
func (s *lineScanner) take(c byte) (isName bool) {
	isBlank := c == ' ' || c == '\t' || c == '\r'
	switch s.part {
	case lineStart:
		if s.folds && isBlank && c != '\r' {
			s.part = erasedValue
			return false
		}
		s.part, s.folds, s.inHeaders = firstWord, false, s.inHeaders && c != '\r'
		s.takeFirstWord(c)
	case firstWord:
		s.takeFirstWord(c)
	case urlScheme:
		if c == ':' {
			s.part = beforeHost
		} else if !isLetter(c) {
			s.part = restOfLine
		}
	case beforeHost:
		if !isBlank && c != '/' {
			s.part = inHost
			return s.take(c)
		}
	case inHost, inBrackets, inPort:
		return s.takeAuthority(c, isBlank)
	case erasedValue:
		return !isBlank
	case otherValue, restOfLine, http2Preface:
	}
	return false
}

func (s *lineScanner) takeAuthority(c byte, isBlank bool) (isName bool) {
	switch {
	case isBlank && s.folds: // a header may list several hosts
		s.part = inHost
		return false
	case isBlank, c == '/', c == '?':
		s.part = restOfLine
		return false
	case c == ':' && s.part != inBrackets, s.part == inPort && isDigit(c):
		s.part = inPort
		return false
	case c == '[':
		s.part = inBrackets
	case c == ']', s.part == inPort:
		s.part = inHost
	}
	return true
}

func (s *lineScanner) takeFirstWord(c byte) {
	switch word := s.word[:s.wordSize]; {
	case c == ':':
		s.part = partOfHeader(word)
		s.folds = s.part != restOfLine
		s.sawHTTP = s.sawHTTP || s.folds
		if s.inHeaders && !s.folds && !hasPrefixFold(word, "accept") && !hasPrefixFold(word, "content-") {
			s.part = otherValue // but not a media type, which may have dots
		}
	case c == ' ':
		s.takeMethod(word)
	case c == '/' && string(word) == "HTTP":
		s.part, s.sawHTTP, s.inHeaders = restOfLine, true, true
	case (isLetter(c) || c == '-') && len(word) < len(s.word):
		s.word[s.wordSize] = c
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
		s.part, s.sawHTTP = beforeHost, true
	case "GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "TRACE", "PATCH", "PROPFIND", "DESCRIBE", "SETUP", "PLAY", "TEARDOWN":
		s.part, s.sawHTTP, s.inHeaders = urlScheme, true, true
	default:
		if len(word) >= len("GET") && !bytes.ContainsFunc(word, func(r rune) bool { return r > 'Z' }) {
			s.part = urlScheme
		}
	}
}

// partOfHeader says what is zeroed of a header. A URL is zeroed whole, since its
// path and query often repeat a name.
func partOfHeader(name []byte) linePart {
	endsIn := func(suffix string) bool { return hasPrefixFold(name[max(len(name)-len(suffix), 0):], suffix) }
	if endsIn("host") {
		return beforeHost
	}
	for _, suffix := range [...]string{
		"referer", "referrer", "origin", "location", "forwarded", "forwarded-server", "via", "link", "refresh",
		"alt-svc", "alt-used", "set-cookie", "security-policy", "report-only", "report-to", "authenticate",
	} {
		if endsIn(suffix) {
			return erasedValue
		}
	}
	return restOfLine
}

// mayContinueHeader reports whether the first line of data could be the end of a header.
func mayContinueHeader(data []byte) bool {
	for _, c := range data {
		if c < ' ' && c != '\t' && c != '\r' {
			return c == '\n'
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
