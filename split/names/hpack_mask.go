package names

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

func (s *hpackScanner) scan(e *eraser, c cursor) {
	for {
		c.takeCounted(&s.kept)
		e.erase(c.takeCounted(&s.erased))
		if len(c.rest) == 0 {
			return
		}
		if next := c.take(1); s.continued {
			s.number += uint32(next[0]&0x7f) << s.shift
			s.shift = min(s.shift+7, 32)
			s.continued = next[0]&0x80 != 0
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
	switch b := *first; {
	case s.item == hpackValueLength && !s.keepsValue:
		*first &^= huffman // zeros are no Huffman code, and the block should still decode
	case s.item != hpackField:
	case b&indexed != 0:
		s.hasValue = false
	case b&indexing != 0:
		prefix, s.hasValue = 0x3f, true
	case b&tableSize != 0:
		prefix, s.hasValue = 0x1f, false
	default:
		prefix, s.hasValue = 0x0f, true
	}
	s.number, s.shift = uint32(*first&prefix), 0
	s.continued = *first&prefix == prefix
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

// isNamelessHeader reports whether a header of HPACK's static table holds no host name.
func isNamelessHeader(index uint32) bool {
	const method, accept, cacheControl, contentLength, contentType, date, server, userAgent = 2, 19, 24, 28, 31, 33, 54, 58
	switch index {
	case cacheControl, contentLength, contentType, date, server, userAgent:
		return true
	}
	return method <= index && index <= accept // with the path, the scheme and the status
}
