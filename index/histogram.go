package index

import (
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

const (
	maxBins = 256
	// Times are clamped to a million centuries, so that no difference overflows.
	maxSeconds = 1 << 51
	maxShift   = 62
)

// A Histogram is traffic over time, in bins of equal width. The width is the
// least power of two, in milliseconds, that needs at most 256 bins.
type Histogram struct {
	// Bins begins with the earliest packet's bin and ends with the latest's.
	Bins []Traffic

	// A bin's number is the time in milliseconds >> shift. first is that of Bins[0].
	shift int
	first int64
}

// Start returns the time at which a bin begins, and the one before it ends.
func (h *Histogram) Start(bin int) pcapio.Time {
	millis := (h.first + int64(bin)) << h.shift
	seconds := millis / 1000
	rest := millis % 1000
	if rest < 0 {
		seconds--
		rest += 1000
	}
	return pcapio.Time{Seconds: seconds, Nanos: int32(rest) * 1e6}
}

// histogram returns the same traffic in the bins of a Histogram, in room if that is enough.
func (t *Timeline) histogram(room []Traffic) Histogram {
	if len(t.Bins) == 0 {
		return Histogram{}
	}
	low := t.Bins[0].Number
	high := t.Bins[len(t.Bins)-1].Number
	joins := 0
	for high>>joins-low>>joins >= maxBins {
		joins++
	}
	h := Histogram{Bins: append(room[:0], make([]Traffic, high>>joins-low>>joins+1)...), shift: t.Shift + joins, first: low >> joins}
	for _, bin := range t.Bins {
		h.Bins[bin.Number>>joins-h.first].Add(bin.Traffic)
	}
	return h
}

func (h *Histogram) append(page []byte) []byte {
	page = column.AppendNumbers(page, uint64(h.shift), uint64(h.first), uint64(len(h.Bins)))
	for _, bin := range h.Bins {
		page = column.AppendNumbers(page, bin.Packets, bin.Bytes)
	}
	return page
}

func (h *Histogram) read(in *column.FieldReader) {
	h.shift = in.Int(maxShift)
	h.first = int64(in.Number())
	for range in.Int(maxBins) {
		h.Bins = append(h.Bins, Traffic{in.Number(), in.Number()})
	}
}
