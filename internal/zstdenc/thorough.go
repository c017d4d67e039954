package zstdenc

import (
	"math/bits"
	"unsafe"
)

const (
	rowBits = 16
	// An entry of a history's rows is the low bits of a place, below some more bits of its hash.
	placeBits = 24
	placeMask = 1<<placeBits - 1
	// A match this long is taken without a look for a better one, and only its start is remembered.
	longEnough = 128
	// thoroughSkipShift is as plainSkipShift.
	thoroughSkipShift = 7
)

// A row has the last few places of something, the latest first. It fills a cache line.
type row [16]uint32

func (r *row) push(entry uint32) {
	copy(r[1:], r[:])
	r[0] = entry
}

// A history remembers several earlier places where a matcher remembers one, so that the
// best of them can be chosen.
type history struct {
	// rows has payload by its hash, and headers has records by their kind and size.
	rows    [1 << rowBits]row
	headers [sizeSlots]row
}

// closestHeaders returns the distance to the recent record of this slot that is most like the
// one that begins here, and remembers this one.
func (h *history) closestHeaders(src unsafe.Pointer, at, end int, slot uint32) (distance int) {
	earlier := &h.headers[slot]
	within, most := uint64(1)<<min(end-at, stripe)-1, -1
	for _, place := range earlier {
		back := min(at-int(place), maxDistance)
		if same := bits.OnesCount64(runStarts(sameBytes(stripeAt(src, at), stripeAt(src, at-back)) & within)); same > most {
			distance, most = back, same
		}
	}
	earlier.push(uint32(at))
	return distance
}

// rowOf returns the row of the five bytes at a place, and the entry that stands for the place.
func (h *history) rowOf(src unsafe.Pointer, at int) (places *row, entry uint32) {
	mixed := wordAt(src, at) << 24 * hashFactor
	return &h.rows[mixed>>(64-rowBits)], uint32(mixed>>16)&^placeMask | uint32(at)&placeMask
}

func (h *history) remember(src unsafe.Pointer, at int) {
	places, entry := h.rowOf(src, at)
	places.push(entry)
}

// A candidate is a possible match. Its gain is about how many bits it saves.
type candidate struct{ end, distance, gain int }

// literalBits is about what a byte of compressible payload costs, and sequenceBits what a
// match costs besides its distance.
const literalBits, sequenceBits = 6, 10

// bestMatch returns the match at a place that gains most, and remembers the place.
func (m *matcher) bestMatch(at, end, headerDistance int) (best candidate) {
	src := unsafe.Pointer(unsafe.SliceData(m.src))
	word := wordAt(src, at)
	try := func(distance, distanceBits int) {
		to := matchEnd(src, at, end, distance)
		if gain := (to-at)*literalBits - distanceBits - sequenceBits; gain > best.gain && to-at >= leastMatch {
			best = candidate{to, distance, gain}
		}
	}
	for _, distance := range m.recent {
		if int(distance) <= at && (wordAt(src, at-int(distance))^word)<<40 == 0 {
			try(int(distance), 0)
		}
	}
	if uint32(wordAt(src, at-headerDistance)^word) == 0 {
		try(headerDistance, bits.Len(uint(headerDistance)))
	}
	places, entry := m.history.rowOf(src, at)
	for _, earlier := range places {
		if earlier^entry > placeMask {
			continue
		}
		// The places grow more distant, so only a longer match can gain more.
		distance, next := int((entry-earlier)&placeMask), max(best.end, at)
		if distance > 0 && distance <= min(at, maxDistance) && byte(wordAt(src, next)) == byte(wordAt(src, next-distance)) {
			try(distance, bits.Len(uint(distance)))
		}
	}
	places.push(entry)
	return best
}

// searchThoroughly is search with a history. It puts off a match while the next byte
// begins a better one.
func (m *matcher) searchThoroughly(start, end, headerDistance int) {
	src := unsafe.Pointer(unsafe.SliceData(m.src))
	for at, quietSince := max(start, 1), start; at+leastMatch < end; {
		best := m.bestMatch(at, end, headerDistance)
		if best.gain == 0 {
			at += 1 + (at-quietSince)>>thoroughSkipShift
			continue
		}
		unseen := at + 1
		for best.end < end && best.end-at < longEnough {
			next := m.bestMatch(unseen, end, headerDistance)
			unseen++
			if next.gain <= best.gain {
				break
			}
			at, best = at+1, next
		}
		m.addBackwards(at, best.end, best.distance)
		for ; unseen < min(best.end, at+longEnough); unseen++ {
			m.history.remember(src, unseen)
		}
		at, quietSince = best.end, best.end
	}
}
