// Package column packs lists of integers into few bits. Archives use it for
// the order of their packets, and indexes for all their tables.
//
// A column is stored as below. Numbers are uvarints, and the format is frozen.
//
//	Plain       0, unit, base, codes of value/unit - base
//	Delta       1, unit, base, codes of zigzag(value/unit - the one before)
//	Dictionary  2, size, a Delta column of size values, a Plain column of positions
//	codes       k (one byte), then Exp-Golomb codes of order k; k = 64: all are 0
//
// The number of values is not stored. Coders reuse their scratch space, so each
// is for one goroutine at a time.
package column

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A Kind tells the encoder what the values are like. Any values may be stored
// as any kind; the right one takes less room.
type Kind uint8

// The kinds. The first three are frozen, because they are stored.
const (
	Plain      Kind = iota // near the smallest
	Delta                  // near the one before
	Dictionary             // few distinct ones
	Nanos                  // Plain, and often whole microseconds
)

// ErrMalformed is the error for bytes that are not a column.
var ErrMalformed = errors.New("malformed column of numbers")

// An Encoder writes columns. The zero Encoder is ready.
type Encoder struct {
	codes, words, positions []uint64
	known                   map[uint64]uint64
}

// Append appends a column of at least one value.
func (e *Encoder) Append(dst []byte, kind Kind, values []uint64) []byte {
	if kind == Dictionary {
		return e.appendDictionary(dst, values)
	}
	e.codes = append(e.codes[:0], values...)
	unit := uint64(1)
	if kind == Nanos {
		kind, unit = Plain, scaleToMicros(e.codes)
	}
	base := e.codes[0]
	if kind == Delta {
		before := base
		for i, value := range e.codes {
			step := int64(value - before)
			e.codes[i], before = uint64(step<<1^step>>63), value
		}
	} else {
		base = slices.Min(e.codes)
		for i := range e.codes {
			e.codes[i] -= base
		}
	}
	dst = binary.AppendUvarint(append(dst, byte(kind)), unit)
	return appendCodes(binary.AppendUvarint(dst, base), e.codes)
}

// scaleToMicros divides the values by 1000 if that loses nothing, and returns
// the divisor.
func scaleToMicros(values []uint64) uint64 {
	const unit = 1000
	if slices.ContainsFunc(values, func(v uint64) bool { return v%unit != 0 }) {
		return 1
	}
	for i := range values {
		values[i] /= unit
	}
	return unit
}

func (e *Encoder) appendDictionary(dst []byte, values []uint64) []byte {
	if e.known == nil {
		e.known = make(map[uint64]uint64)
	}
	clear(e.known)
	e.words, e.positions = e.words[:0], e.positions[:0]
	var position uint64
	for i, value := range values {
		if i == 0 || value != values[i-1] {
			var found bool
			if position, found = e.known[value]; !found {
				position = uint64(len(e.words))
				e.known[value], e.words = position, append(e.words, value)
			}
		}
		e.positions = append(e.positions, position)
	}
	if 2*len(e.words) > len(values) {
		return e.Append(dst, Delta, values)
	}
	dst = binary.AppendUvarint(append(dst, byte(Dictionary)), uint64(len(e.words)))
	return e.Append(e.Append(dst, Delta, e.words), Plain, e.positions)
}

// A Decoder reads columns. The zero Decoder is ready.
type Decoder struct {
	words []uint64
}

// Decode fills values from the column at the start of src, and returns the
// bytes after it.
func (d *Decoder) Decode(values []uint64, src []byte) (rest []byte, err error) {
	if len(src) == 0 || Kind(src[0]) != Dictionary {
		return decodeNumbers(values, src)
	}
	size, n := binary.Uvarint(src[1:])
	if n <= 0 || size > uint64(len(values)) {
		return nil, ErrMalformed
	}
	d.words = slices.Grow(d.words[:0], int(size))[:size]
	if rest, err = decodeNumbers(d.words, src[1+n:]); err != nil {
		return nil, err
	}
	if rest, err = decodeNumbers(values, rest); err != nil {
		return nil, err
	}
	for i, position := range values {
		if position >= size {
			return nil, ErrMalformed
		}
		values[i] = d.words[position]
	}
	return rest, nil
}

func decodeNumbers(values []uint64, src []byte) (rest []byte, err error) {
	if len(src) == 0 || Kind(src[0]) > Delta {
		return nil, ErrMalformed
	}
	unit, n := binary.Uvarint(src[1:])
	if n <= 0 {
		return nil, ErrMalformed
	}
	base, m := binary.Uvarint(src[1+n:])
	if m <= 0 {
		return nil, ErrMalformed
	}
	if rest, err = decodeCodes(values, src[1+n+m:]); err != nil {
		return nil, err
	}
	if Kind(src[0]) == Plain {
		for i, code := range values {
			values[i] = (base + code) * unit
		}
		return rest, nil
	}
	for i, code := range values {
		base += code>>1 ^ -(code & 1)
		values[i] = base * unit
	}
	return rest, nil
}
