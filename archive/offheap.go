package archive

import (
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/capsplit/capsplit/internal/memory"
)

// An offHeap allocates a writer's large buffers outside the Go heap. Pages that are
// never touched cost nothing there. The heap may clear a whole buffer, and would let
// garbage grow in proportion to the buffers' size.
type offHeap struct {
	mappings []mmap.MMap
	// huge asks for huge pages from now on.
	huge bool
}

// alloc returns an empty slice of this capacity, which is valid until free.
func (h *offHeap) alloc(size int) []byte {
	if size < memory.HugePageSize/4 {
		return make([]byte, 0, size)
	}
	mem, err := mmap.MapRegion(nil, size+2*memory.HugePageSize, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return make([]byte, 0, size)
	}
	h.mappings = append(h.mappings, mem)
	aligned := mem[-uintptr(unsafe.Pointer(&mem[0]))%memory.HugePageSize:]
	if h.huge {
		memory.PreferHugePages(aligned)
	}
	return aligned[:0:size]
}

func (h *offHeap) free() {
	for _, mapping := range h.mappings {
		_ = mapping.Unmap() // fails only for what is not mapped
	}
	h.mappings = nil
}
