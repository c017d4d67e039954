package store

import (
	"slices"
	"time"
)

// futureSlack is how far a capture's clock may be ahead of this machine's. It
// covers a clock that keeps local time for UTC.
const futureSlack = 24 * 60 * 60

// believedTime returns the time that the capture's clock has reached, from the
// times of its last packets. Small steps need two packets to agree, and all else
// a quorum, so that stray times move nothing.
func believedTime(recent []int64, age time.Duration) int64 {
	step, now := int64(age.Seconds()/4), slices.Min(recent)
	for i := range len(recent) - 1 {
		if next := slices.Min(recent[i:]); uint64(next-now) <= uint64(step) {
			now = next
		}
	}
	return now
}

// lastTimes stands in for the times of the last packets of some archives.
func lastTimes(entries []entry) (times []int64) {
	for _, e := range slices.Backward(entries) {
		for range min(e.packets, uint64(quorum-len(times))) {
			times = append(times, e.median)
		}
		if len(times) == quorum {
			break
		}
	}
	slices.Reverse(times)
	return times
}

// endOfFirst returns the time by which the first of several archives ages. That is
// its latest packet's, unless what was recorded next shows that time to be wrong:
// one time in the far future must not keep an archive, and all behind it, for ever.
func endOfFirst(entries []entry, wall int64) int64 {
	first, bound := &entries[0], entries[0].median
	credible := first.packets >= quorum && first.median <= wall+futureSlack
	for i := range entries[1:] {
		if next := entries[1+i].median; next <= wall+futureSlack {
			if next > bound || !credible {
				bound = next
			}
			return min(first.latest, bound)
		}
	}
	return first.latest
}
