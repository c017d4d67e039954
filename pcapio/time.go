package pcapio

import (
	"cmp"
	"math"
	"time"
)

// Time is a moment since the Unix epoch. Unlike time.Time it holds no pointer,
// and unlike a count of nanoseconds it covers what pcapng can store.
type Time struct {
	Seconds int64
	Nanos   int32 // 0 to 999,999,999
}

// Compare returns -1, 0 or +1 as t is before, equal to or after u.
func (t Time) Compare(u Time) int {
	if t.Seconds != u.Seconds {
		return cmp.Compare(t.Seconds, u.Seconds)
	}
	return cmp.Compare(t.Nanos, u.Nanos)
}

// Sub returns t-u, or the longest duration of that sign if it does not fit.
func (t Time) Sub(u Time) time.Duration {
	const maxSeconds = math.MaxInt64/uint64(time.Second) - 1
	switch {
	case t.Seconds > u.Seconds && uint64(t.Seconds-u.Seconds) > maxSeconds:
		return math.MaxInt64
	case t.Seconds < u.Seconds && uint64(u.Seconds-t.Seconds) > maxSeconds:
		return -math.MaxInt64
	}
	return time.Duration(t.Seconds-u.Seconds)*time.Second + time.Duration(t.Nanos-u.Nanos)
}
