package pcapio

import (
	"cmp"
	"math"
	"math/bits"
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

// nanosOf returns a time in nanoseconds. It saturates well short of overflowing, so that
// times can be subtracted.
func nanosOf(t Time) int64 {
	const maxSeconds = math.MaxUint32
	return min(max(t.Seconds, 0), maxSeconds)*nanosPerSecond + int64(t.Nanos)
}

func distance(a, b int64) int64 { return max(a, b) - min(a, b) }

// A resolution is the length of a tick as pcapng stores it: a negative power of
// ten, or of two if the top bit is set.
type resolution uint8

const (
	microseconds resolution = 6
	nanoseconds  resolution = 9
	powerOfTwo   resolution = 0x80
)

// fits reports whether every tick is a whole number of a decimal unit.
func (r resolution) fits(unit resolution) bool { return r&^powerOfTwo <= unit }

// split turns ticks into seconds and nanoseconds, rounding down.
func (r resolution) split(ticks uint64) (seconds, nanos uint64) {
	switch {
	case r == microseconds:
		return ticks / 1e6, ticks % 1e6 * 1e3
	case r&powerOfTwo != 0:
		shift := uint(r &^ powerOfTwo)
		seconds = ticks >> shift
		high, low := bits.Mul64(ticks-seconds<<shift, 1e9)
		if shift >= 64 {
			return 0, high >> (shift - 64)
		}
		return seconds, high<<(64-shift) | low>>shift
	case r < nanoseconds:
		perSecond := uint64(math.Pow10(int(r)))
		return ticks / perSecond, ticks % perSecond * (1e9 / perSecond)
	}
	for ; r > nanoseconds; r-- {
		ticks /= 10
	}
	return ticks / 1e9, ticks % 1e9
}

// A clock turns an interface's ticks into time.
type clock struct {
	resolution resolution
	offset     int64 // seconds
}

// time saturates where the seconds would overflow.
func (c clock) time(ticks uint64) Time {
	seconds, nanos := c.resolution.split(ticks)
	if room := math.MaxInt64 - uint64(c.offset); seconds > room {
		return Time{math.MaxInt64, int32(nanos)}
	}
	return Time{int64(seconds) + c.offset, int32(nanos)}
}

// ticksIn converts nanoseconds, if they are a whole number of ticks that fits.
func (r resolution) ticksIn(nanos uint64) (ticks uint64, whole bool) {
	const maxDecimal = 19
	var perSecond uint64
	switch {
	case r&powerOfTwo != 0 && r&^powerOfTwo < 64:
		perSecond = 1 << (r &^ powerOfTwo)
	case r <= maxDecimal:
		perSecond = uint64(math.Pow10(int(r)))
	default:
		return 0, false
	}
	high, low := bits.Mul64(nanos, perSecond)
	if high >= nanosPerSecond {
		return 0, false
	}
	ticks, rest := bits.Div64(high, low, nanosPerSecond)
	return ticks, rest == 0
}
