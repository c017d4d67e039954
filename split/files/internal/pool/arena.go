package pool

import (
	"fmt"

	"github.com/edsrzf/mmap-go"

	"github.com/capsplit/capsplit/internal/memory"
)

// chunkSize weighs the half-empty last chunk of each bucket against the cost of
// hopping between chunks.
const chunkSize = 1 << 10

// A chain is a sequence of bytes in linked chunks. The zero chain is empty.
type chain struct {
	first, last int32
	size        int32
}

// An arena hands out chunks of one anonymous mapping. The garbage collector does not count
// that memory, and only the pages that get used become resident.
type arena struct {
	memory mmap.MMap
	// next links each chunk to the next of its chain, or of the free list.
	next []int32
	// freed is the head of the free list, or -1.
	freed     int32
	available int
	pieces    [][]byte // scratch space
}

func newArena(size int) (arena, error) {
	mem, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	if err != nil && size/2 >= leastMemory {
		return newArena(size / 2) // less memory only makes a run slower
	}
	if err != nil {
		return arena{}, fmt.Errorf("cannot get memory for buffers: %w; raise the memory limit", err)
	}
	// The start stays in small pages, so that a small run does not pay to zero a huge one.
	if start := memory.HugePageSize / 2; size > start {
		memory.PreferHugePages(mem[start:])
	}
	return arena{memory: mem, freed: -1, available: size / chunkSize}, nil
}

func (a *arena) close() error {
	if a.memory == nil {
		return nil
	}
	return a.memory.Unmap()
}

func (a *arena) chunk(index int32) []byte {
	return a.memory[int(index)*chunkSize:][:chunkSize]
}

// room returns the free end of a chain's last chunk.
func (a *arena) room(c *chain) []byte {
	end := (int(c.last) + 1) * chunkSize
	return a.memory[end-int(-c.size&(chunkSize-1)) : end]
}

// append adds data to a chain. The caller has seen to it that there is room.
func (a *arena) append(c *chain, data []byte) {
	for len(data) > 0 {
		used := uint32(c.size) % chunkSize
		if used == 0 {
			a.extend(c)
		}
		n := copy(a.chunk(c.last)[used:], data)
		c.size += int32(n)
		data = data[n:]
	}
}

func (a *arena) extend(c *chain) {
	index := a.freed
	if index >= 0 {
		a.freed = a.next[index]
	} else {
		index = int32(len(a.next))
		a.next = append(a.next, 0)
	}
	a.available--
	if c.size == 0 {
		c.first = index
	} else {
		a.next[c.last] = index
	}
	c.last = index
}

// take appends a chain's bytes to dst, and frees its chunks.
func (a *arena) take(dst []byte, c *chain) []byte {
	if c.size == 0 {
		return dst
	}
	a.pieces = a.pieces[:0]
	for index, left := c.first, c.size; left > 0; index, left = a.next[index], left-chunkSize {
		a.pieces = append(a.pieces, a.chunk(index)[:min(left, chunkSize)])
	}
	dst = memory.Gather(dst, a.pieces)
	a.available += len(a.pieces)
	a.next[c.last], a.freed = a.freed, c.first
	*c = chain{}
	return dst
}

// untouched returns how many bytes have never been used.
func (a *arena) untouched() int { return len(a.memory) - len(a.next)*chunkSize }
