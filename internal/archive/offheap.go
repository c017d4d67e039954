package archive

import (
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/capsplit/capsplit/internal/hugepage"
)

// An offHeap is memory outside the Go heap, for a writer's large buffers. What is
// never touched of it costs nothing, whereas the heap may have to clear a buffer
// whole, and lets as much garbage pile up as it has live bytes.
type offHeap struct {
	mappings []mmap.MMap
}

// carve returns an empty slice, valid until free. T must hold no pointer.
func carve[T any](r *offHeap, capacity int) []T {
	size := capacity * int(unsafe.Sizeof(*new(T)))
	if size < hugepage.Size/4 {
		return make([]T, 0, capacity)
	}
	memory, err := mmap.MapRegion(nil, size+2*hugepage.Size, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return make([]T, 0, capacity)
	}
	r.mappings = append(r.mappings, memory)
	aligned := memory[-uintptr(unsafe.Pointer(&memory[0]))%hugepage.Size:]
	hugepage.Prefer(aligned)
	return unsafe.Slice((*T)(unsafe.Pointer(&aligned[0])), capacity)[:0]
}

func (r *offHeap) free() {
	for _, memory := range r.mappings {
		_ = memory.Unmap() // fails only for what is not mapped
	}
	r.mappings = nil
}
