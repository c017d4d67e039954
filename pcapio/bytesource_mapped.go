package pcapio

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edsrzf/mmap-go"

	"github.com/capsplit/capsplit/internal/profile"
)

const (
	// mappingBatches sets the size of a mapping. Mapped pages count as resident, so
	// a file is mapped a few batches at a time.
	mappingBatches = 16
	// mappingAlignment is what Windows asks of an offset, and a multiple of any page size.
	mappingAlignment = 64 << 10
	// mappingOverlap is how far a mapping reaches into the next, so that an ordinary
	// record lies whole in the mapping where it begins.
	mappingOverlap = usualSnapLength + mappingAlignment
)

// A Mapping is a part of a file that is mapped into memory. Holding on to it costs no
// copy, and no memory beyond the page cache.
type Mapping struct {
	refCount
	start int64
	data  []byte
	err   error
	// mapped is false if the file had to be read instead.
	mapped bool
}

// Mapping returns the mapping that the batch was read from, or nil. Records that have
// been changed since may lie outside it.
func (b *Batch) Mapping() *Mapping { return b.mapping }

// Hold keeps the bytes valid until release is called, even after the source is closed.
// Release is nil if the bytes have already been unmapped.
func (m *Mapping) Hold() (bytes []byte, release func()) { return m.data, m.tryAcquire() }

func (m *Mapping) covers(offset, size int64) bool {
	return m != nil && m.start <= offset && offset+size <= m.start+int64(len(m.data))
}

// A mappedByteSource maps a regular file one part at a time. While one mapping is
// parsed, a goroutine unmaps those that were released and maps the next.
type mappedByteSource struct {
	in       *Input
	stride   int64
	offset   int64
	current  *Mapping
	ahead    chan *Mapping // nil if no mapping is being prepared
	released unmapQueue
}

// An unmapQueue holds released mappings until the next load unmaps them. That keeps the
// cost off the writer that releases them, which the whole run is waiting for.
type unmapQueue struct {
	mu       sync.Mutex
	mappings []mmap.MMap
	// closed makes add unmap at once, because no later load will.
	closed atomic.Bool
}

func (s *unmapQueue) add(mapped mmap.MMap) {
	s.mu.Lock()
	s.mappings = append(s.mappings, mapped)
	s.mu.Unlock()
	if s.closed.Load() {
		s.unmap()
	}
}

func (s *unmapQueue) unmap() {
	s.mu.Lock()
	mappings := s.mappings
	s.mappings = nil
	s.mu.Unlock()
	for _, mapped := range mappings {
		_ = mapped.Unmap() // it fails only for memory that is not mapped
	}
}

func newMappedByteSource(in *Input, batchBytes int) *mappedByteSource {
	return &mappedByteSource{in: in, stride: alignDown(mappingBatches*int64(min(batchBytes, maxRecordBytes)) + mappingAlignment - 1)}
}

func alignDown(offset int64) int64 { return offset &^ (mappingAlignment - 1) }

func (s *mappedByteSource) peek(ctx context.Context, need int, _ time.Duration) (data []byte, end error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	size := int64(need)
	if left := s.in.size - s.offset; left < size {
		size, end = left, io.EOF
	}
	if !s.current.covers(s.offset, size) || s.ahead != nil && s.offset >= s.current.start+s.stride {
		s.advance(size)
	}
	if s.current.err != nil {
		return nil, s.current.err
	}
	data = s.current.data[s.offset-s.current.start:]
	if s.ahead != nil {
		// What begins in the overlap is better read from the next mapping, where it is prefaulted.
		data = data[:min(int64(len(data)), max(size, s.current.start+s.stride-s.offset))]
	}
	return data, end
}

// advance moves to a mapping that holds the next size bytes, and starts to load the one
// after it.
func (s *mappedByteSource) advance(size int64) {
	next := s.await()
	if !next.covers(s.offset, size) {
		next.drop()
		start := alignDown(s.offset)
		next = s.load(start, max(s.stride, s.offset-start+size))
	}
	s.current.drop()
	s.current = next
	if start := next.start + s.stride; !next.covers(s.in.size, 0) {
		ahead := make(chan *Mapping, 1)
		go func() {
			profile.Enter("mapping ahead")
			ahead <- s.load(start, s.stride)
		}()
		s.ahead = ahead
	}
}

func (s *mappedByteSource) await() (next *Mapping) {
	if s.ahead != nil {
		next = <-s.ahead
		s.ahead = nil
	}
	return next
}

func (m *Mapping) drop() {
	if m != nil {
		m.release()
	}
}

// load maps size bytes and the overlap, or reads them where mapping fails.
func (s *mappedByteSource) load(start, size int64) *Mapping {
	s.released.unmap()
	length := max(0, min(size+mappingOverlap, s.in.size-start))
	m := &Mapping{start: start}
	if mapped, err := mmap.MapRegion(s.in.file, int(length), mmap.RDONLY, 0, start); err == nil {
		m.data = mapped
		m.mapped = true
		m.init(func() { s.released.add(mapped) })
		prefaultInParts(mapped[:min(size, length)])
	} else {
		m.data = make([]byte, length)
		m.init(func() {})
		if _, err := io.ReadFull(&fixedSizeReader{s.in.file, start, s.in.size}, m.data); err != nil {
			m.err = accessError(s.in.name, err)
		}
	}
	m.acquire()
	return m
}

// prefaultInParts prefaults on several cores, since one cannot fill page tables as fast
// as several use them.
func prefaultInParts(mapped []byte) {
	const tableBytes = 2 << 20 // what one page table maps, under a lock of its own
	adviseSequential(mapped)
	size := max(len(mapped)/runtime.GOMAXPROCS(0)/tableBytes, 1) * tableBytes
	if len(mapped) < 2*size {
		prefault(mapped)
		return
	}
	var parts sync.WaitGroup
	for part := range slices.Chunk(mapped, size) {
		parts.Go(func() {
			profile.Enter(profile.Spread)
			prefault(part)
		})
	}
	parts.Wait()
}

func (s *mappedByteSource) take(size int, batch *Batch) {
	s.offset += int64(size)
	batch.OnRelease = s.current.acquire()
	if s.current.mapped {
		batch.mapping = s.current
	}
}

func (s *mappedByteSource) close() error {
	s.await().drop()
	s.current.drop()
	s.current = nil
	s.released.closed.Store(true)
	s.released.unmap()
	// The rest of a partly cut page reads as zeros, without any fault.
	if s.in.shrunk() {
		return accessError(s.in.name, ErrShrunk)
	}
	return nil
}
