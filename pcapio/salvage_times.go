package pcapio

import "math"

// A timeHistory sums up the packets before a hole, to tell which times to expect after it.
type timeHistory struct {
	known            bool
	last, nextToLast int64
	// largest is the size of the largest record.
	largest int
	// backward and forward are the largest steps of time in each direction: [0] among
	// the current few thousand packets, and [1] among those before.
	backward, forward [2]int64
	count             int
}

func (h *timeHistory) add(nanos int64, size int) {
	const period = 4096
	if !h.known {
		h.known = true
		h.last = nanos
	}
	h.count++
	if h.count%period == 0 {
		h.backward = [2]int64{0, h.backward[0]}
		h.forward = [2]int64{0, h.forward[0]}
	}
	h.backward[0] = max(h.backward[0], h.last-nanos)
	h.forward[0] = max(h.forward[0], nanos-h.last)
	h.nextToLast, h.last = h.last, nanos
	h.largest = max(h.largest, size)
}

// slack returns how far time may run backwards without meaning anything.
func (h *timeHistory) slack() int64 { return 2 * max(h.backward[0], h.backward[1]) }

// earliest returns the earliest time that the next packet should have.
func (h *timeHistory) earliest() int64 {
	const leap = 60 * nanosPerSecond
	switch {
	case !h.known:
		return math.MinInt64
	case h.last-h.nextToLast > leap: // the last time may be an outlier
		return h.nextToLast - h.slack()
	}
	return h.last - h.slack()
}

// expects reports whether a time is about that of the next packet.
func (h *timeHistory) expects(nanos int64) bool {
	longestGap := max(nearSeconds*nanosPerSecond, h.forward[0], h.forward[1])
	return h.known && nanos >= h.earliest() && (nanos-h.last)/2 <= longestGap
}

// allows is expects, but allows any time before the first packet.
func (h *timeHistory) allows(nanos int64) bool { return !h.known || h.expects(nanos) }

// ethernetRecord is the size of a record with a full Ethernet frame.
const ethernetRecord = 1600

// largestRecord returns the size of the largest record that the capture is likely to have.
func (h *timeHistory) largestRecord() int { return max(h.largest, ethernetRecord) }
