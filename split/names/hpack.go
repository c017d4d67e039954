package names

// An hpackItem is a number in a block of headers. A length has its text after it.
type hpackItem uint8

const (
	hpackField hpackItem = iota // begins a header, with the index of its name if it has one
	hpackNameLength
	hpackValueLength
)

// An hpackPart is the kind of bytes that an hpackReader has taken.
type hpackPart uint8

const (
	hpackOther      hpackPart = iota
	hpackValueStart           // the first byte of a value's length
	hpackName                 // some of a name
	hpackValue                // some of a value, which comes at least once even if it is empty
)

// hpackHuffman is the bit in the first byte of a length that says that the text is coded.
const hpackHuffman = 0x80

// An hpackReader divides a block of HPACK into its parts, however the bytes are
// divided. It buffers nothing, so a mask can use it as well as the Parser.
type hpackReader struct {
	// number is the present item, of which shift bits have come after the prefix if continued is set.
	number    uint32
	shift     uint8
	continued bool
	item      hpackItem
	// hasValue says that the present field is not just an index or a size, and
	// isIndexing that it is added to the dynamic table.
	hasValue, isIndexing bool
	// nameIndex is 0 if the present field spells out its name.
	nameIndex uint32
	// text is the kind of the present text, or hpackOther, and left counts its bytes that are to come.
	text    hpackPart
	left    uint32
	isCoded bool
}

// next takes the next bytes of a block. It reports false when c is used up.
func (r *hpackReader) next(c *cursor) (part hpackPart, data []byte, ok bool) {
	if r.text != hpackOther && (r.left == 0 || len(c.rest) > 0) {
		part, data = r.text, c.takeCounted(&r.left)
		if r.left == 0 {
			r.text = hpackOther
		}
		return part, data, true
	}
	if len(c.rest) == 0 {
		return hpackOther, nil, false
	}
	data = c.take(1)
	if r.continued {
		r.number += uint32(data[0]&0x7f) << r.shift
		r.shift = min(r.shift+7, 32)
		r.continued = data[0]&0x80 != 0
	} else {
		if r.item == hpackValueLength {
			part = hpackValueStart
		}
		r.beginNumber(data[0])
	}
	if !r.continued {
		r.endNumber()
	}
	return part, data, true
}

func (r *hpackReader) beginNumber(first byte) {
	const indexed, indexing, tableSize = 0x80, 0x40, 0x20
	prefix := byte(0x7f)
	switch {
	case r.item != hpackField:
		r.isCoded = first&hpackHuffman != 0
	case first&indexed != 0:
		r.hasValue = false
	case first&indexing != 0:
		prefix, r.hasValue, r.isIndexing = 0x3f, true, true
	case first&tableSize != 0:
		prefix, r.hasValue = 0x1f, false
	default:
		prefix, r.hasValue, r.isIndexing = 0x0f, true, false
	}
	r.number, r.shift = uint32(first&prefix), 0
	r.continued = first&prefix == prefix
}

func (r *hpackReader) endNumber() {
	switch {
	case r.item == hpackNameLength:
		r.item, r.text, r.left = hpackValueLength, hpackName, r.number
	case r.item == hpackValueLength:
		r.item, r.text, r.left = hpackField, hpackValue, r.number
	case r.hasValue && r.number == 0:
		r.item, r.nameIndex = hpackNameLength, 0
	case r.hasValue:
		r.item, r.nameIndex = hpackValueLength, r.number
	}
}
