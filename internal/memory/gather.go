// Package memory joins pieces that lie scattered in memory.
//
// Each piece is a wait for main memory, and for a page table too. So a piece is
// asked for well before it is copied, and the waits overlap.
package memory

import "slices"

// The next pieces are asked for as far as their first bytes. From there on, the
// processor sees by itself what a copy will need.
const (
	ahead      = 24
	firstBytes = 1024
)

// Gather appends pieces to dst. None of them may overlap its spare capacity.
func Gather(dst []byte, pieces [][]byte) []byte {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	dst = slices.Grow(dst, size)
	copyAll(dst[len(dst):len(dst)+size], pieces)
	return dst[:len(dst)+size]
}
