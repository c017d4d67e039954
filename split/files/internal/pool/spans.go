package pool

import (
	"unsafe"

	"github.com/capsplit/capsplit/internal/memory"
)

// A span refers to fewer than directSize bytes in a mapping. It stands in for a copy of them.
type span struct {
	offset  uint32
	size    uint16
	mapping uint8 // an index of the mappingRing
}

const spanSize = int32(unsafe.Sizeof(span{}))

// pendingSpans are the spans that wait to be written to one file. The zero value is empty.
type pendingSpans struct {
	// spans holds the span structs themselves, in the arena.
	spans chain
	// size is how many bytes they refer to.
	size int32
}

// hasSlot reports whether the last chunk can take another span.
func (s *pendingSpans) hasSlot() bool { return s.spans.size&(chunkSize-1) != 0 }

// spanAt returns the span at an offset of its chain, which lies in this chunk.
func (a *arena) spanAt(chunk, offset int32) *span {
	return (*span)(unsafe.Pointer(&a.memory[int(chunk)*chunkSize+int(offset&(chunkSize-1))]))
}

// addSpan adds the data at an offset of the current mapping.
func (p *Pool) addSpan(pending *pendingSpans, offset uintptr, size int) {
	if !pending.hasSlot() {
		p.chunks.extend(&pending.spans)
	}
	p.putSpan(pending, offset, size)
}

// putSpan is addSpan where hasSlot is true. It is small enough to be inlined.
func (p *Pool) putSpan(pending *pendingSpans, offset uintptr, size int) {
	*p.chunks.spanAt(pending.spans.last, pending.spans.size) = span{uint32(offset), uint16(size), p.mappings.latest}
	pending.spans.size += spanSize
	pending.size += int32(size)
}

// prefetchSpans loads some files into the cache, and prefetches the slots of their next spans.
func (p *Pool) prefetchSpans(files []*File) {
	var slots [lookahead]unsafe.Pointer
	for i, file := range files {
		slots[i%lookahead] = unsafe.Pointer(p) // any address that is in the cache already
		if file != nil {
			slots[i%lookahead] = unsafe.Pointer(p.chunks.spanAt(file.pending.spans.last, file.pending.spans.size))
		}
	}
	memory.PrefetchLines(slots[:len(files)])
}

// mappingRanks returns the ranks of the mappings of a file's first and last pending span.
// The file must have some.
func (p *Pool) mappingRanks(pending *pendingSpans) (first, last int) {
	firstSpan := p.chunks.spanAt(pending.spans.first, 0)
	lastSpan := p.chunks.spanAt(pending.spans.last, pending.spans.size-spanSize)
	return p.mappings.rank(firstSpan.mapping), p.mappings.rank(lastSpan.mapping)
}

// takeSpans appends the bytes of the pending spans to dst, and drops the spans.
func (p *Pool) takeSpans(dst []byte, pending *pendingSpans) []byte {
	if pending.size == 0 {
		return dst
	}
	p.listed = p.chunks.take(p.listed[:0], &pending.spans)
	spans := unsafe.Slice((*span)(unsafe.Pointer(&p.listed[0])), len(p.listed)/int(spanSize))
	pieces := p.pieces[:0]
	for _, s := range spans {
		pieces = append(pieces, p.mappings.ring[s.mapping].memory[s.offset:][:s.size])
	}
	p.pieces = pieces
	pending.size = 0
	return memory.Gather(dst, pieces)
}

// copySpans replaces a file's pending spans by a copy of their bytes. If that would not
// leave room for more bytes, it writes the file out instead.
func (p *Pool) copySpans(file *File, more int) error {
	if file.pending.size == 0 {
		return nil
	}
	if (int(file.pending.size)+more)/chunkSize+1 >= p.chunks.available {
		return p.drain(file)
	}
	p.gathered = p.takeSpans(p.gathered[:0], &file.pending)
	p.chunks.append(&file.copied, p.gathered)
	return nil
}
