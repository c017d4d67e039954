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

// An http2Reader divides one direction into the contents of its frames, however the
// bytes are divided. It buffers nothing, so a mask can use it as well as the Parser.
type http2Reader struct {
	sizeAndType, flagsAndStream splitNumber
	block                       hpackReader
	// These describe the rest of the present frame, in order. If padded is set, it begins with
	// the size of its padding. Then come bytes that are skipped, the content, and the padding.
	skipped, content, padding uint32
	padded                    bool
	frameType                 byte
	// hasBlock says that the start of a block of headers has been seen.
	hasBlock bool
	// inHeader says that the size and the type of the next frame have been read.
	inHeader bool
	// preface counts the bytes of a client's preface that are to come.
	preface uint8
	// confirmed is set at the end of the preface, or once a server has begun with its settings.
	confirmed bool
}

// next returns the next bytes of a frame's content, or none once c is used up. It
// stops, and reports false, if the direction does not begin as HTTP/2 does.
func (r *http2Reader) next(c *cursor) (content []byte, isHTTP2 bool) {
	for len(c.rest) > 0 {
		switch {
		case r.preface > 0:
			if c.rest[0] != http2ClientPreface[len(http2ClientPreface)-int(r.preface)] {
				return nil, false
			}
			c.take(1)
			r.preface--
			r.confirmed = r.preface == 0
		case r.inHeader:
			if value, whole := r.flagsAndStream.read(c, http2FrameHeader-4); whole {
				r.beginFrame(byte(value >> 32))
			}
		case r.padded:
			r.padded = false
			r.padding = min(uint32(c.uint8()), r.content)
			r.content -= r.padding
		case r.skipped > 0:
			c.takeCounted(&r.skipped)
		case r.content > 0:
			return c.takeCounted(&r.content), true
		case r.padding > 0:
			c.takeCounted(&r.padding)
		default:
			value, whole := r.sizeAndType.read(c, 4)
			if whole && !r.confirmed && (byte(value) != http2Settings || value>>16 != 0) {
				return nil, false
			}
			r.content, r.frameType = uint32(value>>8), byte(value)
			r.inHeader = whole
			r.confirmed = r.confirmed || whole
		}
	}
	return nil, true
}

func (r *http2Reader) beginFrame(flags byte) {
	const flagPadded, flagPriority, prioritySize, promisedStreamSize = 0x08, 0x20, 5, 4
	r.inHeader = false
	if r.frameType != http2Headers && r.frameType != http2PushPromise {
		return
	}
	r.block, r.hasBlock = hpackReader{}, true
	r.padded = flags&flagPadded != 0 && r.content > 0
	if r.padded {
		r.content--
	}
	if r.frameType == http2PushPromise {
		r.skipped = min(promisedStreamSize, r.content)
	} else if flags&flagPriority != 0 {
		r.skipped = min(prioritySize, r.content)
	}
	r.content -= r.skipped
}

// inHeaders reports whether the present frame holds a part of a block of headers.
func (r *http2Reader) inHeaders() bool {
	return r.frameType == http2Headers || r.frameType == http2PushPromise || r.frameType == http2Continuation
}
