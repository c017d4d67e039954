package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// Intervals describes the seconds between the starts of a bucket's sessions, in order of time.
// The zero Intervals is that of one session, which has none.
type Intervals struct {
	Count uint64
	// Deviation is that of the population.
	Mean, Deviation float64
}

// A Start is the time of the earliest packet that a session has in a bucket.
type Start struct {
	seconds int64
	nanos   int32
	bucket  uint32
}

// StartIn returns the start of a session in the bucket with a number.
func StartIn(bucket uint32, first pcapio.Time) Start {
	return Start{first.Seconds, first.Nanos, bucket}
}

func (s Start) time() pcapio.Time { return pcapio.Time{Seconds: s.seconds, Nanos: s.nanos} }

// MeasureIntervals calls use for each bucket that has starts. It sorts them, since
// sessions are not met in order of time in a capture whose clock runs backwards.
func MeasureIntervals(starts []Start, use func(bucket uint32, intervals Intervals)) {
	slices.SortFunc(starts, func(a, b Start) int { return cmp.Or(cmp.Compare(a.bucket, b.bucket), a.time().Compare(b.time())) })
	for len(starts) > 0 {
		count := 1
		for count < len(starts) && starts[count].bucket == starts[0].bucket {
			count++
		}
		use(starts[0].bucket, intervalsOf(starts[:count]))
		starts = starts[count:]
	}
}

func intervalsOf(sorted []Start) Intervals {
	count := len(sorted) - 1
	if count == 0 {
		return Intervals{}
	}
	mean := session.Seconds(sorted[0].time(), sorted[count].time()) / float64(count)
	var squares float64
	for i := range count {
		distance := session.Seconds(sorted[i].time(), sorted[i+1].time()) - mean
		squares += float64(distance * distance) // the conversion forbids a fused multiply-add, which differs between processors
	}
	return Intervals{uint64(count), mean, math.Sqrt(squares / float64(count))}
}

// groupColumns are those that tell something only of buckets with several sessions.
func groupColumns() []column {
	interval := func(name string, of func(*Intervals) float64) column {
		return measureColumn(name, secondsType, func(r *Row) float64 {
			if r.Intervals.Count == 0 {
				return math.NaN()
			}
			return of(&r.Intervals)
		}).needing(NeedsIntervals)
	}
	return []column{
		countColumn("sessions", countType, func(r *Row) uint64 { return r.Intervals.Count + 1 }).needing(NeedsIntervals),
		interval("interval_mean", func(i *Intervals) float64 { return i.Mean }),
		interval("interval_std", func(i *Intervals) float64 { return i.Deviation }),
	}
}
