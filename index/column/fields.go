package column

import "encoding/binary"

// This file writes and reads the three kinds of field that the headers of
// archives and indexes are made of: a uvarint, a little-endian 64-bit word, and
// a string of bytes after its length as a uvarint.

// AppendNumbers appends uvarints.
func AppendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

// AppendWords appends 64-bit words.
func AppendWords(dst []byte, words ...uint64) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// AppendBytes appends a string of bytes.
func AppendBytes(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// A FieldReader takes fields from the front of a slice. From the first one that is
// cut short or out of range, it returns zeros, so that the caller checks once.
// It returns slices of its input, and is for one goroutine at a time.
type FieldReader struct {
	rest   []byte
	failed bool
}

// NewFieldReader returns a reader of data.
func NewFieldReader(data []byte) *FieldReader { return &FieldReader{rest: data} }

// Failed reports whether any field was bad.
func (r *FieldReader) Failed() bool { return r.failed }

// Rest returns what has not been read.
func (r *FieldReader) Rest() []byte { return r.rest }

// Number reads a uvarint.
func (r *FieldReader) Number() uint64 {
	number, n := binary.Uvarint(r.rest)
	if n <= 0 {
		return r.fail()
	}
	r.rest = r.rest[n:]
	return number
}

// Int reads a uvarint that has a limit.
func (r *FieldReader) Int(most int) int {
	number := r.Number()
	if number > uint64(most) {
		number = r.fail()
	}
	return int(number)
}

// Count reads the length of a list whose elements take a byte or more each.
func (r *FieldReader) Count() int {
	count := r.Number()
	if count > uint64(len(r.rest)) {
		count = r.fail()
	}
	return int(count)
}

// Word reads a 64-bit word.
func (r *FieldReader) Word() uint64 {
	if len(r.rest) < 8 {
		return r.fail()
	}
	word := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return word
}

// Bytes reads a string of bytes.
func (r *FieldReader) Bytes() []byte {
	length := r.Count()
	data := r.rest[:length:length]
	r.rest = r.rest[length:]
	return data
}

func (r *FieldReader) fail() uint64 {
	r.rest, r.failed = nil, true
	return 0
}
