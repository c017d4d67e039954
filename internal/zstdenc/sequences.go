package zstdenc

import "math/bits"

// A sequence is some literal bytes and then a match. The assembly knows its layout.
type sequence struct {
	// Once codes is set, literals and length hold the low and the high half of the
	// extra bits of all three.
	literals, length uint32
	// offset is as the format has it: up to 3 it picks a recent distance, and
	// above that it is 3 more than the distance.
	offset uint32
	codes  codes
}

// codes are what the entropy coders make of a sequence.
type codes struct {
	// extraBits is how many bits the three need besides.
	extraBits                uint8
	literals, length, offset uint8
}

// sequences collects the matches of one block.
type sequences struct {
	list  []sequence
	count int
	// covered is where the last match ends.
	covered int
	recent  repeatOffsets
}

// repeatOffsets has the three distances that a decoder remembers, the latest first.
type repeatOffsets [3]uint32

const repeatOffset = 1

// use returns the offset of a match that follows so many literals, and remembers its distance.
func (r *repeatOffsets) use(distance, literals uint32) (offset uint32) {
	// Without literals the last distance cannot be repeated, and the others move up.
	offset, skipped := distance+uint32(len(r)), 1-min(literals, 1)
	switch {
	case distance == r[0] && literals > 0:
		return repeatOffset
	case distance == r[1]:
		r[0], r[1] = distance, r[0]
		return 2 - skipped
	case distance == r[2]:
		offset = 3 - skipped
	}
	r[0], r[1], r[2] = distance, r[0], r[1]
	return offset
}

// add appends a match. Matches come in order, and do not overlap.
func (s *sequences) add(at, length, distance int) {
	literals := uint32(at - s.covered)
	s.list[s.count] = sequence{literals: literals, length: uint32(length), offset: s.recent.use(uint32(distance), literals)}
	s.count, s.covered = s.count+1, at+length
}

// extend is add, but lengthens the last match if this one continues it.
func (s *sequences) extend(at, length, distance int) {
	if at != s.covered || uint32(distance) != s.recent[0] || s.count == 0 {
		s.add(at, length, distance)
		return
	}
	s.list[s.count-1].length += uint32(length)
	s.covered += length
}

// addRuns appends a match for each run of set bits in starts, which has a bit
// for each byte from at on where leastMatch equal bytes begin.
func (s *sequences) addRuns(at, distance int, starts uint64) {
	if starts == 0 {
		return
	}
	first, last := starts&^(starts<<1), starts&^(starts>>1)
	begin := bits.TrailingZeros64(first)
	end := bits.TrailingZeros64(last) + leastMatch
	s.extend(at+begin, end-begin, distance)
	list, count := s.list, s.count
	for first &= first - 1; first != 0; first &= first - 1 {
		last &= last - 1
		begin = bits.TrailingZeros64(first)
		literals := begin - end
		end = bits.TrailingZeros64(last) + leastMatch
		list[count] = sequence{literals: uint32(literals), length: uint32(end - begin), offset: repeatOffset}
		count++
	}
	s.count, s.covered = count, at+end
}
