package store

import (
	"math"
	"time"

	"github.com/capsplit/capsplit/pcapio"
)

// quorum is how many packets in a row must agree before a jump of the clock is believed.
const quorum = 8

// A rotation decides where archives begin. It goes by the packets alone, so the
// same capture gives the same archives at any speed.
//
// Time is cut into periods, counted from 1970. The first packet of a later period
// begins an archive. A packet of an earlier one does not, or two clocks in one
// capture would make an archive of every packet. After the clock is set back for
// good, the next archive begins with the next period on the new clock.
type rotation struct {
	Limit
	// bytes is how much the open archive has got.
	bytes int64
	// The open archive's period lasts from start until end, in nanoseconds.
	start, end int64
	// behind counts the latest packets, which are all before start and in periods
	// that do not run backwards. behindStart is the period of the last one.
	behind      int
	behindStart int64
}

// nanosOf returns the nanoseconds since 1970. It clamps the time to the years 1824 to 2115,
// so that adding a period cannot overflow.
func nanosOf(t pcapio.Time) int64 {
	const maxSeconds = math.MaxInt64 / 2 / int64(time.Second)
	return min(max(t.Seconds, -maxSeconds), maxSeconds-1)*int64(time.Second) + int64(t.Nanos)
}

func (r *rotation) periodOf(nanos int64) (start, end int64) {
	length := min(int64(r.Time), math.MaxInt64/4)
	start = nanos - (nanos%length+length)%length
	return start, start + length
}

// begin starts an archive at a packet, which must also be given to admit.
func (r *rotation) begin(first *pcapio.Packet) {
	r.bytes, r.behind = 0, 0
	if r.Time > 0 {
		r.start, r.end = r.periodOf(nanosOf(first.Time()))
	}
}

// admit returns how many of the packets belong to the open archive.
func (r *rotation) admit(packets []pcapio.Packet) int {
	for i := range packets {
		size := int64(len(packets[i].Record))
		if r.Bytes > 0 && r.bytes > 0 && r.bytes+size > r.Bytes {
			return i
		}
		r.bytes += size
		if r.Time == 0 {
			continue
		}
		switch nanos := nanosOf(packets[i].Time()); {
		case nanos >= r.end:
			return i
		case nanos >= r.start:
			r.behind = 0
		case r.rotatesAfterSetback(nanos):
			return i
		}
	}
	return len(packets)
}

// rotatesAfterSetback takes a time before the open period, and reports whether it begins the
// next period of a clock that was set back.
func (r *rotation) rotatesAfterSetback(nanos int64) bool {
	start, _ := r.periodOf(nanos)
	switch {
	case r.behind >= quorum && start > r.behindStart:
		return true
	case start < r.behindStart:
		r.behind = 0
	}
	r.behind = min(r.behind+1, quorum)
	r.behindStart = start
	return false
}
