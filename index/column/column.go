// Package column packs lists of integers into few bits. Archives use it for
// the order of their packets, and indexes for all their tables.
//
// A column is stored as below. Numbers are uvarints, and the format is frozen.
//
//	plain       0, unit, base, codes    value = (base + code) * unit
//	delta       1, base, codes          value = the one before + unzigzag(code)
//	rising      2, step, base, codes    value = the one before + step + code
//	dictionary  3, size, a column of size entries, a column of positions among them
//
// The number of values is not stored. Coders reuse their scratch space, so each
// is for one goroutine at a time.
//
// The package also writes and reads the single fields of which headers are made. Its API
// is not promised to last.
package column

import (
	"errors"
	"math/bits"
	"slices"
)

// A Kind tells the encoder what the values are like. Any values may be stored
// as any kind; the right one takes less room.
type Kind uint8

// The kinds.
const (
	Plain      Kind = iota // near the smallest
	Delta                  // near the one before
	Dictionary             // few distinct ones
	Nanos                  // Plain, and often whole microseconds
)

// The forms in which a column is stored.
const (
	plainForm = iota
	deltaForm
	risingForm
	dictionaryForm
)

// ErrMalformed is the error for bytes that are not a column.
var ErrMalformed = errors.New("malformed column of numbers")

// An Encoder writes columns. The zero Encoder is ready.
type Encoder struct {
	codes, entries, positions []uint64
}

// Append appends a column of at least one value.
func (e *Encoder) Append(dst []byte, kind Kind, values []uint64) []byte {
	e.codes = append(e.codes[:0], values...)
	switch {
	case kind == Dictionary:
		return e.appendDictionary(dst, values)
	case kind == Delta && slices.IsSorted(values):
		return appendRising(dst, e.codes)
	case kind == Delta:
		return appendDelta(dst, e.codes)
	case kind == Nanos:
		return appendPlain(dst, e.codes, scaleToMicros(e.codes))
	}
	return appendPlain(dst, e.codes, 1)
}

// appendPlain, appendDelta and appendRising turn their values into codes in place.
func appendPlain(dst []byte, values []uint64, unit uint64) []byte {
	base := slices.Min(values)
	for i := range values {
		values[i] -= base
	}
	return appendCodes(AppendNumbers(dst, plainForm, unit, base), values)
}

func appendDelta(dst []byte, values []uint64) []byte {
	dst = AppendNumbers(dst, deltaForm, values[0])
	before := values[0]
	for i, value := range values {
		values[i] = zigzag(value - before)
		before = value
	}
	return appendCodes(dst, values)
}

func appendRising(dst []byte, values []uint64) []byte {
	step := values[len(values)-1] - values[0]
	for i := range values[1:] {
		step = min(step, values[i+1]-values[i])
	}
	before := values[0] - step
	dst = AppendNumbers(dst, risingForm, step, before)
	for i, value := range values {
		values[i] = value - before - step
		before = value
	}
	return appendCodes(dst, values)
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

// appendDictionary falls back on another kind if the values repeat too little.
func (e *Encoder) appendDictionary(dst []byte, values []uint64) []byte {
	if !e.findEntries(values) || len(e.entries) == 1 {
		return e.Append(dst, plainOrDelta(values), values)
	}
	dst = AppendNumbers(dst, dictionaryForm, uint64(len(e.entries)))
	return e.Append(e.Append(dst, Delta, e.entries), Plain, e.positions)
}

// findEntries fills entries and positions, unless there are too many entries.
func (e *Encoder) findEntries(values []uint64) bool {
	const maxEntries = 128
	var slots [4 * maxEntries]uint8 // 1 + a position, by the entry's hash
	e.entries = e.entries[:0]
	e.positions = e.positions[:0]
	for _, value := range values {
		at := int(value * 0x9e3779b97f4a7c15 >> 55)
		for slots[at] != 0 && e.entries[slots[at]-1] != value {
			at = (at + 1) % len(slots)
		}
		if slots[at] == 0 {
			if len(e.entries) == min(maxEntries, len(values)/2) {
				return false
			}
			e.entries = append(e.entries, value)
			slots[at] = uint8(len(e.entries))
		}
		e.positions = append(e.positions, uint64(slots[at]-1))
	}
	return true
}

// plainOrDelta returns the kind whose codes have fewer bits.
func plainOrDelta(values []uint64) Kind {
	least := slices.Min(values)
	before := values[0]
	saved := 0
	for _, value := range values {
		saved = saved + bits.Len64(value-least) - bits.Len64(zigzag(value-before))
		before = value
	}
	if saved > len(values) {
		return Delta
	}
	return Plain
}

func zigzag(step uint64) uint64 { return step<<1 ^ uint64(int64(step)>>63) }

// A Decoder reads columns. The zero Decoder is ready.
type Decoder struct {
	entries []uint64
}

// Decode fills values from the column at the start of src, and returns the
// bytes after it.
func (d *Decoder) Decode(values []uint64, src []byte) (rest []byte, err error) {
	in := NewFieldReader(src)
	if in.Number() != dictionaryForm {
		return decodeNumbers(values, src)
	}
	size := in.Int(len(values))
	d.entries = slices.Grow(d.entries[:0], size)[:size]
	if rest, err = decodeNumbers(d.entries, in.Rest()); err != nil {
		return nil, err
	}
	if rest, err = decodeNumbers(values, rest); err != nil {
		return nil, err
	}
	for i, position := range values {
		if position >= uint64(size) {
			return nil, ErrMalformed
		}
		values[i] = d.entries[position]
	}
	return rest, nil
}

func decodeNumbers(values []uint64, src []byte) (rest []byte, err error) {
	in := NewFieldReader(src)
	form := in.Int(risingForm)
	var unitOrStep uint64
	if form != deltaForm {
		unitOrStep = in.Number()
	}
	base := in.Number()
	// After a bad field nothing is left, which fails here.
	if rest, err = decodeCodes(values, in.Rest()); err != nil {
		return nil, err
	}
	switch form {
	case plainForm:
		for i, code := range values {
			values[i] = (base + code) * unitOrStep
		}
	case deltaForm:
		for i, code := range values {
			base += code>>1 ^ -(code & 1)
			values[i] = base
		}
	case risingForm:
		for i, code := range values {
			base += unitOrStep + code
			values[i] = base
		}
	}
	return rest, nil
}
