package match

import (
	"bytes"
	"strconv"
	"strings"
)

// A framing finds the bodies in one direction of HTTP/1. It is given the bytes as they
// come, since millions of streams may be open, and net/http needs a goroutine for each.
// The zero framing is between messages.
type framing struct {
	// line has the start of a line that spans segments.
	line []byte
	// remaining counts the bytes that are left of a body or a chunk, or is untilClose.
	remaining int64
	phase     phase
	coding    coding
	isChunked bool
	// isResponse says that the message may lack the body that its headers describe, as
	// the answer to HEAD does. It is cleared once the body has begun.
	isResponse bool
	// hasNoBody says that the status code rules a body out.
	hasNoBody bool
}

type phase uint8

const (
	betweenMessages phase = iota
	inHeaders
	inChunkSize
	inBody
)

// A coding is how a body is compressed.
type coding uint8

const (
	identity coding = iota
	gzipped
	deflated
	// otherCoding is one that is not decoded, or several on top of each other.
	otherCoding
)

const (
	untilClose = -1
	// maxLine is as much of a line as any header that matters here needs.
	maxLine     = 64
	statusStart = "HTTP/1."
)

// mayBeginMessage reports whether data, as far as it goes, is a status line or a method and a space.
func mayBeginMessage(data []byte) bool {
	const minMethod, maxMethod = 3, 24
	for i, c := range data {
		if c < 'A' || c > 'Z' || i == maxMethod {
			return i >= minMethod && (c == ' ' || c == '/' && string(data[:i]) == "HTTP")
		}
	}
	return len(data) > 0
}

func isStatusLine(data []byte) bool { return bytes.HasPrefix(data, []byte(statusStart)) }

// isEncoded reports whether the body differs from the bytes that carry it.
func (f *framing) isEncoded() bool { return f.isChunked || f.coding != identity }

// next takes some bytes from the start of data, which is not empty. It returns those that are
// the content of an encoded body, and whether that body ends with them. The caller then
// resets the framing. After bytes that are not HTTP, it looks for a message in the next data.
func (f *framing) next(data []byte) (content, rest []byte, ends bool) {
	if f.isResponse && f.phase > inHeaders {
		if isStatusLine(data) {
			return nil, data, true
		}
		f.isResponse = false
	}
	switch f.phase {
	case betweenMessages:
		for len(data) > 0 && (data[0] == '\r' || data[0] == '\n') {
			data = data[1:]
		}
		if !mayBeginMessage(data) {
			return nil, nil, false
		}
		f.phase = inHeaders
		return nil, data, false
	case inBody:
		return f.nextOfBody(data)
	}
	for len(data) > 0 && f.phase != inBody && !ends {
		var line []byte
		var isWhole bool
		line, data, isWhole = f.cutLine(data)
		if !isWhole {
			break
		}
		switch {
		case f.phase == inChunkSize:
			ends = f.readChunkSize(line)
		case len(line) > 0:
			f.readHeader(line)
		default:
			return nil, data, f.endHeaders()
		}
	}
	return nil, data, ends
}

func (f *framing) nextOfBody(data []byte) (content, rest []byte, ends bool) {
	size := int64(len(data))
	if f.remaining != untilClose {
		size = min(size, f.remaining)
		f.remaining -= size
	}
	if f.isEncoded() {
		content = data[:size]
	}
	if f.remaining == 0 && f.isChunked {
		f.phase = inChunkSize
	}
	return content, data[size:], f.remaining == 0 && !f.isChunked
}

// cutLine returns the start of a line once its end has come.
func (f *framing) cutLine(data []byte) (line, rest []byte, isWhole bool) {
	end := bytes.IndexByte(data, '\n')
	isWhole, line = end >= 0, data
	if isWhole {
		line, rest = data[:end], data[end+1:]
	}
	line = line[:min(len(line), maxLine-len(f.line))]
	if f.line != nil || !isWhole {
		line = append(f.line, line...)
		f.line = nil
	}
	if !isWhole {
		f.line = line
	} else if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		line = line[:last]
	}
	return line, rest, isWhole
}

// readHeader reads any line of a message's head. A request line says nothing of the body.
func (f *framing) readHeader(line []byte) {
	switch line[0] {
	case 'H':
		if isStatusLine(line) {
			code := bytes.TrimLeft(line[min(len(line), len("HTTP/1.1")):], " ")
			code = code[:min(len(code), 3)]
			hasNoBody := bytes.HasPrefix(code, []byte("1")) || string(code) == "204" || string(code) == "304"
			*f = framing{phase: inHeaders, remaining: untilClose, isResponse: true, hasNoBody: hasNoBody}
		}
	case 'C', 'c':
		if value, ok := headerValue(line, "content-length:"); ok {
			if size, err := strconv.ParseUint(string(value), 10, 63); err == nil {
				f.remaining = int64(size)
			}
		} else if value, ok := headerValue(line, "content-encoding:"); ok {
			f.readCodings(value)
		}
	case 'T', 't':
		if value, ok := headerValue(line, "transfer-encoding:"); ok {
			f.readCodings(value)
		}
	}
}

func headerValue(line []byte, name string) (value []byte, ok bool) {
	if len(line) < len(name) || line[len(name)-1] != ':' || !bytes.EqualFold(line[:len(name)], []byte(name)) {
		return nil, false
	}
	return bytes.TrimSpace(line[len(name):]), true
}

func (f *framing) readCodings(list []byte) {
	for name := range strings.SplitSeq(strings.ToLower(string(list)), ",") {
		var named coding
		switch strings.TrimSpace(name) {
		case "chunked":
			f.isChunked = true
		case "gzip", "x-gzip":
			named = gzipped
		case "deflate":
			named = deflated
		case "br", "zstd", "compress", "sdch", "dcb", "dcz":
			named = otherCoding
		}
		if named != identity && f.coding != identity {
			named = otherCoding
		}
		f.coding = max(f.coding, named)
	}
}

// endHeaders reports whether there is no body to follow.
func (f *framing) endHeaders() (ends bool) {
	f.phase = inBody
	if f.isChunked {
		f.phase = inChunkSize
	}
	// Nothing is lost by leaving a plain body without a length, and a CONNECT has none.
	return f.hasNoBody || !f.isChunked && (f.remaining == 0 || f.remaining == untilClose && f.coding == identity)
}

// readChunkSize reports whether the body has ended, with its last chunk or with a line that is no size.
func (f *framing) readChunkSize(line []byte) (ends bool) {
	if len(line) == 0 { // the end of the chunk before
		return false
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
	f.phase, f.remaining = inBody, int64(size)
	return err != nil || size == 0
}

// reset prepares for what follows a body. A chunked one has a trailer, which reads like the head of a request.
func (f *framing) reset() {
	hasTrailer := f.isChunked && !f.isResponse
	*f = framing{}
	if hasTrailer {
		f.phase = inHeaders
	}
}
