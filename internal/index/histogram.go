package index

import (
	"github.com/capsplit/capsplit/internal/fields"
	"github.com/capsplit/capsplit/internal/pcapio"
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
	seconds, rest := millis/1000, millis%1000
	if rest < 0 {
		seconds, rest = seconds-1, rest+1000
	}
	return pcapio.Time{Seconds: seconds, Nanos: int32(rest) * 1e6}
}

func (h *Histogram) add(when pcapio.Time, traffic Traffic) {
	millis := min(max(when.Seconds, -maxSeconds), maxSeconds)*1000 + int64(when.Nanos/1e6)
	if uint64(millis>>h.shift-h.first) >= uint64(len(h.Bins)) {
		h.extend(millis)
	}
	h.Bins[millis>>h.shift-h.first].add(traffic)
}

// extend makes a bin for a time, joining bins as needed.
func (h *Histogram) extend(millis int64) {
	low, high := millis>>h.shift, millis>>h.shift
	if len(h.Bins) > 0 {
		low, high = min(low, h.first), max(high, h.first+int64(len(h.Bins))-1)
	}
	joins := 0
	for high>>joins-low>>joins >= maxBins {
		joins++
	}
	first := low >> joins
	var bins [maxBins]Traffic
	for i, traffic := range h.Bins {
		bins[(h.first+int64(i))>>joins-first].add(traffic)
	}
	h.Bins, h.shift, h.first = append(h.Bins[:0], bins[:high>>joins-first+1]...), h.shift+joins, first
}

func (h *Histogram) append(page []byte) []byte {
	page = fields.AppendNumbers(page, uint64(h.shift), uint64(h.first), uint64(len(h.Bins)))
	for _, bin := range h.Bins {
		page = fields.AppendNumbers(page, bin.Packets, bin.Bytes)
	}
	return page
}

func (h *Histogram) read(in *fields.Reader) {
	h.shift, h.first = in.Int(maxShift), int64(in.Number())
	for range in.Int(maxBins) {
		h.Bins = append(h.Bins, Traffic{in.Number(), in.Number()})
	}
}
