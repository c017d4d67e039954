package index

import (
	"cmp"
	"slices"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

const maxTimeBins = 1024

// A Timeline is traffic over time. It has only the bins that hold a packet, so a
// stray time costs one bin and does not widen the rest. Their width is the least
// power of two, in milliseconds, that needs at most 1,024.
type Timeline struct {
	// A bin's number is the time in milliseconds since 1970 >> Shift.
	Shift int
	// Bins is in order of Number.
	Bins []TimeBin
}

// A TimeBin is the traffic of one stretch of time.
type TimeBin struct {
	Number int64
	Traffic
}

func millisOf(when pcapio.Time) int64 {
	return min(max(when.Seconds, -maxSeconds), maxSeconds)*1000 + int64(uint32(when.Nanos)/1e6)
}

func (t *Timeline) add(millis int64, traffic Traffic) {
	number := millis >> (t.Shift & 63)
	at := len(t.Bins)
	found := at > 0 && t.Bins[at-1].Number == number
	if found {
		at--
	} else if at > 0 && t.Bins[at-1].Number > number {
		at, found = slices.BinarySearchFunc(t.Bins, number, func(bin TimeBin, number int64) int { return cmp.Compare(bin.Number, number) })
	}
	if found {
		t.Bins[at].Add(traffic)
		return
	}
	// A timeline with more than a few dozen bins usually reaches the limit, so grow once.
	if len(t.Bins) == cap(t.Bins) && len(t.Bins) >= 32 {
		t.Bins = append(make([]TimeBin, 0, maxTimeBins+1), t.Bins...)
	}
	t.Bins = slices.Insert(t.Bins, at, TimeBin{number, traffic})
	for len(t.Bins) > maxTimeBins {
		t.widen(1)
	}
}

// widen doubles the width of the bins so many times.
func (t *Timeline) widen(times int) {
	joined := t.Bins[:0]
	for _, bin := range t.Bins {
		bin.Number >>= times
		if len(joined) > 0 && joined[len(joined)-1].Number == bin.Number {
			joined[len(joined)-1].Add(bin.Traffic)
		} else {
			joined = append(joined, bin)
		}
	}
	t.Bins = joined
	t.Shift += times
}

func (t *Timeline) join(other *Timeline) {
	if other.Shift > t.Shift {
		t.widen(other.Shift - t.Shift)
	}
	for _, bin := range other.Bins {
		t.add(bin.Number<<other.Shift, bin.Traffic)
	}
}

func (t *Timeline) append(page []byte) []byte {
	page = column.AppendNumbers(page, uint64(t.Shift), uint64(len(t.Bins)))
	if len(t.Bins) == 0 {
		return page
	}
	var encoder column.Encoder
	var numbers, packets, bytes []uint64
	for _, bin := range t.Bins {
		numbers = append(numbers, uint64(bin.Number))
		packets = append(packets, bin.Packets)
		bytes = append(bytes, bin.Bytes)
	}
	page = encoder.Append(page, column.Delta, numbers)
	page = encoder.Append(page, column.Plain, packets)
	return encoder.Append(page, column.Plain, bytes)
}

// read returns what follows the timeline's fields, and reports whether they are well formed.
func (t *Timeline) read(in *column.FieldReader) (rest []byte, ok bool) {
	t.Shift = in.Int(maxShift)
	count := in.Int(maxTimeBins)
	values := make([]uint64, 3*count)
	rest = in.Rest()
	var decoder column.Decoder
	for some := range slices.Chunk(values, max(count, 1)) {
		var err error
		if rest, err = decoder.Decode(some, rest); err != nil {
			return nil, false
		}
	}
	for i := range count {
		number := int64(values[i])
		if limit := int64(maxSeconds+1) * 1000 >> t.Shift; number > limit || number < -limit-1 || i > 0 && number <= t.Bins[i-1].Number {
			return nil, false
		}
		t.Bins = append(t.Bins, TimeBin{number, Traffic{values[count+i], values[2*count+i]}})
	}
	return rest, !in.Failed()
}
