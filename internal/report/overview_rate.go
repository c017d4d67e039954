package report

import (
	"math"

	"github.com/capsplit/capsplit/index"
)

// A rate is some traffic and the time that it took.
type rate struct {
	bytes   uint64
	seconds float64
	// isPartial says that it leaves out some of the time from the first packet to the last.
	isPartial bool
}

func (r rate) bytesPerSecond() float64 { return float64(r.bytes) / r.seconds }

// averageRate leaves out stray packets, unless they add less than an hour, as the late end of
// a connection does. It also leaves out gaps of a day or more, which come from a clock that
// was set or from captures that were joined.
func averageRate(s *index.Summary) rate {
	const hour, day = 60 * 60, 24 * 60 * 60
	whole := rate{bytes: s.Bytes, seconds: secondsBetween(s.First, s.Last)}
	if whole.seconds < hour {
		return whole
	}
	timeline, _, _ := s.Timeline()
	binSeconds := math.Ldexp(0.001, timeline.Shift)
	apart := func(a, b index.TimeBin) float64 { return float64(b.Number-a.Number) * binSeconds }
	bins, strays := withoutStrays(timeline.Bins)
	if whole.seconds-apart(bins[0], bins[len(bins)-1]) < hour {
		bins, strays = timeline.Bins, 0
	}
	// followsGap reports whether a bin is the first of a stretch of traffic.
	followsGap := func(i int) bool { return i == 0 || i == len(bins) || apart(bins[i-1], bins[i])-binSeconds >= day }
	r := rate{isPartial: strays > 0}
	for i, bin := range bins {
		if !followsGap(i) {
			r.seconds += apart(bins[i-1], bin)
		} else if i > 0 {
			r.isPartial = true
		}
		if isAlone := followsGap(i) && followsGap(i+1); !isAlone { // or else it took no known time
			r.bytes += bin.Bytes
		}
	}
	if !r.isPartial {
		return whole
	}
	return r
}

// withoutStrays returns the bins that a chart should span, and how many packets the
// others hold. Stray packets are few and far from the rest in time, as when a clock
// was not yet set.
func withoutStrays(bins []index.TimeBin) (kept []index.TimeBin, strays uint64) {
	const few, farAway = 5, 4
	var packets uint64
	for _, bin := range bins {
		packets += bin.Packets
	}
	allowed := max(packets/100, min(few, packets/10))
	// Drop as many packets as are allowed from each end, then take back the bins that are near.
	first, last := 0, len(bins)-1
	for left := allowed; first < last && bins[first].Packets <= left; first++ {
		left -= bins[first].Packets
	}
	for left := allowed; first < last && bins[last].Packets <= left; last-- {
		left -= bins[last].Packets
	}
	if first >= last {
		return bins, 0
	}
	for {
		reach := farAway * (bins[last].Number - bins[first].Number)
		switch {
		case first > 0 && bins[first].Number-bins[first-1].Number <= reach:
			first--
		case last < len(bins)-1 && bins[last+1].Number-bins[last].Number <= reach:
			last++
		default:
			for _, bin := range bins[first : last+1] {
				packets -= bin.Packets
			}
			return bins[first : last+1], packets
		}
	}
}
