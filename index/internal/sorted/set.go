package sorted

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"sort"
)

// A Set holds numbers, with a bit for each up to the highest. The zero Set is empty.
type Set struct {
	words []uint64
}

// Add puts a number into the set.
func (s *Set) Add(n uint64) {
	if missing := int(n/64) + 1 - len(s.words); missing > 0 {
		s.words = append(s.words, make([]uint64, missing)...)
	}
	s.words[n/64] |= 1 << (n % 64)
}

// AddRange adds the numbers from one up to, but without, another.
func (s *Set) AddRange(from, to uint64) {
	for n := from; n < to; n++ {
		s.Add(n)
	}
}

// Has reports whether a number is in the set.
func (s *Set) Has(n uint64) bool {
	return n/64 < uint64(len(s.words)) && s.words[n/64]>>(n%64)&1 != 0
}

// HasAny reports whether the set has a number from one up to, but without, another.
func (s *Set) HasAny(from, to uint64) bool {
	for n := from; n < to; n++ {
		if s.Has(n) {
			return true
		}
	}
	return false
}

// Len returns how many numbers the set holds.
func (s *Set) Len() (count uint64) {
	for _, word := range s.words {
		count += uint64(bits.OnesCount64(word))
	}
	return count
}

// From returns the lowest number of the set that is not below n.
func (s *Set) From(n uint64) (next uint64, found bool) {
	for ; n/64 < uint64(len(s.words)); n = (n/64 + 1) * 64 {
		if word := s.words[n/64] >> (n % 64); word != 0 {
			return n + uint64(bits.TrailingZeros64(word)), true
		}
	}
	return 0, false
}

// All yields the numbers in order.
func (s *Set) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for n, found := s.From(0); found && yield(n); {
			n, found = s.From(n + 1)
		}
	}
}

// Union adds the numbers of another set.
func (s *Set) Union(other *Set) {
	for n := range other.All() {
		s.Add(n)
	}
}

// Intersect removes the numbers that another set lacks.
func (s *Set) Intersect(other *Set) {
	s.words = s.words[:min(len(s.words), len(other.words))]
	for i := range s.words {
		s.words[i] &= other.words[i]
	}
}

// Overlaps reports whether the sets have a number in common.
func (s *Set) Overlaps(other *Set) bool {
	for i := range min(len(s.words), len(other.words)) {
		if s.words[i]&other.words[i] != 0 {
			return true
		}
	}
	return false
}

// A Range holds the keys from Low to High, with both.
type Range struct {
	Low, High uint64
}

// Ranges is a set of keys: ranges in order, of which none overlap.
type Ranges []Range

// Join makes Ranges, in place, of ranges in any order.
func Join(ranges []Range) Ranges {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Low, b.Low) })
	joined := ranges[:0]
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Low <= joined[last].High {
			joined[last].High = max(joined[last].High, r.High)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// From returns the lowest key of the ranges that is not below this one.
func (r Ranges) From(key uint64) (next uint64, found bool) {
	i := sort.Search(len(r), func(i int) bool { return r[i].High >= key })
	if i == len(r) {
		return 0, false
	}
	return max(key, r[i].Low), true
}
