package memory

import "slices"

// Gather prefetches the firstBytes of the piece that is this far ahead. From there on,
// the processor's own prefetcher follows the copy.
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
