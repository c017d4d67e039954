package pcapio

import (
	"math"
	"math/bits"
)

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
