package names

// A frame of HTTP/2.
//
//	length (3) | type | flags | stream (4) | payload
const (
	http2ClientPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	http2FrameHeader   = 9

	http2Headers      = 1
	http2Settings     = 4
	http2PushPromise  = 5
	http2Continuation = 9
	http2AltService   = 10
	http2Origin       = 12
)

// mayBeSettings reports whether data, as far as it goes, is the frame with which a server begins.
func mayBeSettings(data []byte) bool {
	const settingSize = 6
	for i, c := range data[:min(len(data), http2FrameHeader)] {
		if i == 2 && c%settingSize != 0 || i == 3 && c != http2Settings || i != 2 && i != 3 && c != 0 {
			return false
		}
	}
	return true
}

// areHTTP2Frames reports whether data is whole frames, of which at least one is of a stream.
func areHTTP2Frames(data []byte) bool {
	hasStream := false
	for len(data) >= http2FrameHeader {
		size, kind, stream := be24(data), data[3], be24(data[6:])
		needsStream := kind <= http2Headers || kind == http2Continuation
		if kind > http2Origin || data[5] != 0 || needsStream && stream == 0 || data[4]&0xd2 != 0 || http2FrameHeader+size > len(data) {
			return false
		}
		hasStream = hasStream || needsStream && size > 0
		data = data[http2FrameHeader+size:]
	}
	return hasStream && len(data) == 0
}

// An http2Scanner follows the frames of one direction.
type http2Scanner struct {
	sizeAndType, flagsAndStream bigEndian
	block                       hpackScanner
	// What is left of the present frame is a byte that counts its padding if
	// padded is set, kept bytes, the content, and that padding.
	kept, content, padding uint32
	padded                 bool
	frameType              byte
	// hasBlock says that the start of a block of headers has been seen.
	hasBlock bool
	// inHeader says that the size and the type of the next frame have been read.
	inHeader bool
	// preface counts the bytes of a client's preface that are to come.
	preface uint8
	// confirmed is unset until the end of that, or until a server has begun with its settings.
	confirmed bool
}

// scan stops, and reports false, if the direction does not begin as HTTP/2 does.
func (s *http2Scanner) scan(e *eraser, f *fields) (isHTTP2 bool) {
	for len(f.rest) > 0 {
		switch {
		case s.preface > 0:
			if f.rest[0] != http2ClientPreface[len(http2ClientPreface)-int(s.preface)] {
				return false
			}
			f.take(1)
			s.preface--
			s.confirmed = s.preface == 0
		case s.inHeader:
			if value, whole := s.flagsAndStream.read(f, http2FrameHeader-4); whole {
				s.beginFrame(byte(value >> 32))
			}
		case s.padded:
			s.padding, s.padded = min(uint32(f.uint8()), s.content), false
			s.content -= s.padding
		case s.kept > 0:
			takeCounted(f, &s.kept)
		case s.content > 0:
			s.scanContent(e, takeCounted(f, &s.content))
		case s.padding > 0:
			takeCounted(f, &s.padding)
		default:
			value, whole := s.sizeAndType.read(f, 4)
			if whole && !s.confirmed && (byte(value) != http2Settings || value>>16 != 0) {
				return false
			}
			s.content, s.frameType, s.inHeader, s.confirmed = uint32(value>>8), byte(value), whole, s.confirmed || whole
		}
	}
	return true
}

func (s *http2Scanner) beginFrame(flags byte) {
	const flagPadded, flagPriority, prioritySize, promisedStreamSize = 0x08, 0x20, 5, 4
	s.inHeader = false
	if s.frameType != http2Headers && s.frameType != http2PushPromise {
		return
	}
	s.block, s.hasBlock, s.padded = hpackScanner{}, true, flags&flagPadded != 0 && s.content > 0
	if s.padded {
		s.content--
	}
	if s.frameType == http2PushPromise {
		s.kept = min(promisedStreamSize, s.content)
	} else if flags&flagPriority != 0 {
		s.kept = min(prioritySize, s.content)
	}
	s.content -= s.kept
}

func (s *http2Scanner) scanContent(e *eraser, content []byte) {
	switch s.frameType {
	case http2Headers, http2PushPromise, http2Continuation:
		if s.hasBlock {
			s.block.scan(e, fields{rest: content})
		} else {
			e.erase(content)
		}
	case http2AltService, http2Origin:
		e.erase(content)
	}
}

// An hpackItem is a number in a block of headers. A length has its text after it.
type hpackItem uint8

const (
	hpackField hpackItem = iota // begins a header, with the index of its name if it has one
	hpackNameLength
	hpackValueLength
)

// An hpackScanner follows a block of HPACK. It keeps no table of the names that
// the block defines, so it zeroes every value but those of a few standard headers.
type hpackScanner struct {
	// number is the present item, of which shift bits have come after the prefix if continued is set.
	number    uint32
	shift     uint8
	continued bool
	item      hpackItem
	// hasValue says that the present field is not just an index or a size.
	hasValue   bool
	keepsValue bool
	// These count what is left of a text.
	kept, erased uint32
}

func (s *hpackScanner) scan(e *eraser, f fields) {
	for {
		takeCounted(&f, &s.kept)
		e.erase(takeCounted(&f, &s.erased))
		if len(f.rest) == 0 {
			return
		}
		if next := f.take(1); s.continued {
			s.number += uint32(next[0]&0x7f) << s.shift
			s.shift, s.continued = min(s.shift+7, 32), next[0]&0x80 != 0
		} else {
			s.beginNumber(&next[0])
		}
		if !s.continued {
			s.endNumber()
		}
	}
}

func (s *hpackScanner) beginNumber(first *byte) {
	const indexed, indexing, tableSize, huffman = 0x80, 0x40, 0x20, 0x80
	prefix := byte(0x7f)
	switch c := *first; {
	case s.item == hpackValueLength && !s.keepsValue:
		*first &^= huffman // zeros are no Huffman code, and the block should still decode
	case s.item != hpackField:
	case c&indexed != 0:
		s.hasValue = false
	case c&indexing != 0:
		prefix, s.hasValue = 0x3f, true
	case c&tableSize != 0:
		prefix, s.hasValue = 0x1f, false
	default:
		prefix, s.hasValue = 0x0f, true
	}
	s.number, s.shift, s.continued = uint32(*first&prefix), 0, *first&prefix == prefix
}

func (s *hpackScanner) endNumber() {
	switch {
	case s.item == hpackNameLength:
		s.item, s.kept = hpackValueLength, s.number
	case s.item == hpackValueLength && s.keepsValue:
		s.item, s.kept = hpackField, s.number
	case s.item == hpackValueLength:
		s.item, s.erased = hpackField, s.number
	case s.hasValue && s.number == 0:
		s.item, s.keepsValue = hpackNameLength, false
	case s.hasValue:
		s.item, s.keepsValue = hpackValueLength, isNamelessHeader(s.number)
	}
}

// isNamelessHeader is given an index into HPACK's static table.
func isNamelessHeader(index uint32) bool {
	const method, accept, cacheControl, contentLength, contentType, date, server, userAgent = 2, 19, 24, 28, 31, 33, 54, 58
	switch index {
	case cacheControl, contentLength, contentType, date, server, userAgent:
		return true
	}
	return method <= index && index <= accept // with the path, the scheme and the status
}
