package archive

import (
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/capsplit/capsplit/internal/memory"
)

// An offHeap is memory outside the Go heap, for a writer's large buffers. What is
// never touched of it costs nothing, whereas the heap may have to clear a buffer
// whole, and lets as much garbage pile up as it has live bytes.
type offHeap struct {
	mappings []mmap.MMap
	// huge asks for huge pages from now on.
	huge bool
}

// carve returns an empty slice, valid until free.
func (r *offHeap) carve(size int) []byte {
	if size < memory.HugePageSize/4 {
		return make([]byte, 0, size)
	}
	mem, err := mmap.MapRegion(nil, size+2*memory.HugePageSize, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return make([]byte, 0, size)
	}
	r.mappings = append(r.mappings, mem)
	aligned := mem[-uintptr(unsafe.Pointer(&mem[0]))%memory.HugePageSize:]
	if r.huge {
		memory.PreferHugePages(aligned)
	}
	return aligned[:0:size]
}

func (r *offHeap) free() {
	for _, memory := range r.mappings {
		_ = memory.Unmap() // fails only for what is not mapped
	}
	r.mappings = nil
}
