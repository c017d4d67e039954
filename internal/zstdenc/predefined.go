package zstdenc

import (
	"slices"
	"sync"
)

// leastForOwnTables is the number of sequences from which tables that fit them are worth
// their description, and the time to build them. Most files of a split have fewer.
const leastForOwnTables = 160

// rare is the share of a code that is less likely than one state says.
const rare = -1

// predefinedTables are those that every decoder knows (RFC 8878, section 3.1.1.3.2.2).
var predefinedTables = sync.OnceValue(func() *codeTables {
	times := func(count, share int) []int { return slices.Repeat([]int{share}, count) }
	t := new(codeTables)
	t.literals.spread(6, slices.Concat([]int{4, 3}, times(11, 2), times(3, 1), times(9, 2), []int{3, 2}, times(5, 1), times(4, rare)))
	t.lengths.spread(6, slices.Concat([]int{1, 4, 3}, times(6, 2), times(37, 1), times(7, rare)))
	t.offsets.spread(5, slices.Concat(times(6, 1), times(3, 2), times(15, 1), times(5, rare)))
	return t
})
