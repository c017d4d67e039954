package pcapio

import "math"

// nanosOf saturates well short of overflowing, so that times can be subtracted.
func nanosOf(t Time) int64 {
	const maxSeconds = math.MaxUint32
	return min(max(t.Seconds, 0), maxSeconds)*nanosPerSecond + int64(t.Nanos)
}

// past is what the packets before a hole say about those after it.
type past struct {
	known            bool
	last, nextToLast int64
	// largest is the size of the largest record.
	largest int
	// Each has the largest step of time among the current few thousand packets,
	// and among those before.
	backward, forward [2]int64
	count             int
}

func (p *past) add(nanos int64, size int) {
	const period = 4096
	if !p.known {
		p.known, p.last = true, nanos
	}
	p.count++
	if p.count%period == 0 {
		p.backward, p.forward = [2]int64{0, p.backward[0]}, [2]int64{0, p.forward[0]}
	}
	p.backward[0], p.forward[0] = max(p.backward[0], p.last-nanos), max(p.forward[0], nanos-p.last)
	p.nextToLast, p.last, p.largest = p.last, nanos, max(p.largest, size)
}

// slack returns how far time may run backwards without meaning anything.
func (p *past) slack() int64 { return 2 * max(p.backward[0], p.backward[1]) }

// earliest returns the earliest time that the next packet should have.
func (p *past) earliest() int64 {
	const leap = 60 * nanosPerSecond
	switch {
	case !p.known:
		return math.MinInt64
	case p.last-p.nextToLast > leap: // the last time may be a stray one
		return p.nextToLast - p.slack()
	}
	return p.last - p.slack()
}

// expects reports whether a time is about that of the next packet.
func (p *past) expects(nanos int64) bool {
	return p.known && nanos >= p.earliest() && (nanos-p.last)/2 <= max(nearSeconds*nanosPerSecond, p.forward[0], p.forward[1])
}
