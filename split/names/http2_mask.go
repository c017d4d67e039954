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
	for i, b := range data[:min(len(data), http2FrameHeader)] {
		var want byte
		switch i {
		case 2: // the last byte of the length
			b %= settingSize
		case 3:
			want = http2Settings
		}
		if b != want {
			return false
		}
	}
	return true
}

// areHTTP2Frames reports whether data is whole frames, of which at least one is of a stream.
func areHTTP2Frames(data []byte) bool {
	const undefinedFlags = 0xd2
	hasStream := false
	for len(data) >= http2FrameHeader {
		size, kind, stream := be24(data), data[3], be24(data[6:])
		needsStream := kind <= http2Headers || kind == http2Continuation
		isKnown := kind <= http2Origin && data[4]&undefinedFlags == 0
		hasLikelyStream := data[5] == 0 && (stream != 0 || !needsStream)
		if !isKnown || !hasLikelyStream || http2FrameHeader+size > len(data) {
			return false
		}
		hasStream = hasStream || needsStream && size > 0
		data = data[http2FrameHeader+size:]
	}
	return hasStream && len(data) == 0
}

// An http2Scanner zeroes the names in the frames of one direction.
type http2Scanner struct {
	sizeAndType, flagsAndStream splitNumber
	block                       hpackScanner
	// These describe the rest of the present frame, in order. If padded is set, it begins with
	// the size of its padding. Then come bytes that are kept, the content, and the padding.
	kept, content, padding uint32
	padded                 bool
	frameType              byte
	// hasBlock says that the start of a block of headers has been seen.
	hasBlock bool
	// inHeader says that the size and the type of the next frame have been read.
	inHeader bool
	// preface counts the bytes of a client's preface that are to come.
	preface uint8
	// confirmed is set at the end of the preface, or once a server has begun with its settings.
	confirmed bool
}

// scan stops, and reports false, if the direction does not begin as HTTP/2 does.
func (s *http2Scanner) scan(e *eraser, c *cursor) (isHTTP2 bool) {
	for len(c.rest) > 0 {
		switch {
		case s.preface > 0:
			if c.rest[0] != http2ClientPreface[len(http2ClientPreface)-int(s.preface)] {
				return false
			}
			c.take(1)
			s.preface--
			s.confirmed = s.preface == 0
		case s.inHeader:
			if value, whole := s.flagsAndStream.read(c, http2FrameHeader-4); whole {
				s.beginFrame(byte(value >> 32))
			}
		case s.padded:
			s.padded = false
			s.padding = min(uint32(c.uint8()), s.content)
			s.content -= s.padding
		case s.kept > 0:
			c.takeCounted(&s.kept)
		case s.content > 0:
			s.scanContent(e, c.takeCounted(&s.content))
		case s.padding > 0:
			c.takeCounted(&s.padding)
		default:
			value, whole := s.sizeAndType.read(c, 4)
			if whole && !s.confirmed && (byte(value) != http2Settings || value>>16 != 0) {
				return false
			}
			s.content, s.frameType = uint32(value>>8), byte(value)
			s.inHeader = whole
			s.confirmed = s.confirmed || whole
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
	s.block, s.hasBlock = hpackScanner{}, true
	s.padded = flags&flagPadded != 0 && s.content > 0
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
			s.block.scan(e, cursor{rest: content})
		} else {
			e.erase(content)
		}
	case http2AltService, http2Origin:
		e.erase(content)
	}
}
