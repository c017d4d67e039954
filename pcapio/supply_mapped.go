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
	// viewBatches sets the size of a view. Mapped pages count as resident, so
	// a file is mapped a few batches at a time.
	viewBatches = 16
	// viewAlignment is what Windows asks of an offset, and a multiple of any page size.
	viewAlignment = 64 << 10
	// viewOverlap is how far a view reaches into the next, so that an ordinary
	// record lies whole in the view where it begins.
	viewOverlap = usualSnapLength + viewAlignment
)

// A view is a stretch of a file that is mapped into memory.
type view struct {
	lease
	start int64
	data  []byte
	err   error
	// mapped is false if the file had to be read instead.
	mapped bool
}

// A Mapping is the stretch of a file, mapped into memory, in which a batch's
// records lie. To keep it costs no copy, and no memory beyond the page cache.
type Mapping view

// Mapping returns nil for a batch that was not read from a mapping. A transform
// may have put some records of one that was elsewhere.
func (b *Batch) Mapping() *Mapping { return b.mapping }

// Hold keeps the bytes valid until release is called, even after the source is
// closed. That is nil if they have already been given back.
func (m *Mapping) Hold() (bytes []byte, release func()) { return m.data, m.holdIfHeld() }

func (r *view) covers(offset, size int64) bool {
	return r != nil && r.start <= offset && offset+size <= r.start+int64(len(r.data))
}

// A mappedSupply walks a regular file view by view. While one is parsed, a
// goroutine unmaps those that were released and maps the next.
type mappedSupply struct {
	in      *Input
	stride  int64
	offset  int64
	current *view
	ahead   chan *view // nil if no view is on its way
	spent   spentMappings
}

// spentMappings wait to be unmapped. The last to release a view is a sink,
// which the whole run is waiting for.
type spentMappings struct {
	mu       sync.Mutex
	mappings []mmap.MMap
	// closed is set once nobody else will come to unmap them.
	closed atomic.Bool
}

func (s *spentMappings) add(mapped mmap.MMap) {
	s.mu.Lock()
	s.mappings = append(s.mappings, mapped)
	s.mu.Unlock()
	if s.closed.Load() {
		s.unmap()
	}
}

func (s *spentMappings) unmap() {
	s.mu.Lock()
	mappings := s.mappings
	s.mappings = nil
	s.mu.Unlock()
	for _, mapped := range mappings {
		_ = mapped.Unmap() // it fails only for memory that is not mapped
	}
}

func newMappedSupply(in *Input, batchBytes int) *mappedSupply {
	return &mappedSupply{in: in, stride: alignDown(viewBatches*int64(min(batchBytes, maxRecordBytes)) + viewAlignment - 1)}
}

func alignDown(offset int64) int64 { return offset &^ (viewAlignment - 1) }

func (s *mappedSupply) peek(ctx context.Context, need int, _ time.Duration) (data []byte, end error) {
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
		// What begins in the overlap is better read from the next view, where it is prefaulted.
		data = data[:min(int64(len(data)), max(size, s.current.start+s.stride-s.offset))]
	}
	return data, end
}

// advance moves to a view that holds the next size bytes.
func (s *mappedSupply) advance(size int64) {
	next := s.await()
	if !next.covers(s.offset, size) {
		next.drop()
		start := alignDown(s.offset)
		next = s.load(start, max(s.stride, s.offset-start+size))
	}
	s.current.drop()
	s.current = next
	if start := next.start + s.stride; !next.covers(s.in.size, 0) {
		ahead := make(chan *view, 1)
		go func() {
			profile.Enter("mapping ahead")
			ahead <- s.load(start, s.stride)
		}()
		s.ahead = ahead
	}
}

func (s *mappedSupply) await() (next *view) {
	if s.ahead != nil {
		next, s.ahead = <-s.ahead, nil
	}
	return next
}

func (r *view) drop() {
	if r != nil {
		r.release()
	}
}

// load maps size bytes and the overlap, or reads them where mapping fails.
func (s *mappedSupply) load(start, size int64) *view {
	s.spent.unmap()
	length := max(0, min(size+viewOverlap, s.in.size-start))
	r := &view{start: start}
	if mapped, err := mmap.MapRegion(s.in.file, int(length), mmap.RDONLY, 0, start); err == nil {
		r.data, r.mapped = mapped, true
		r.init(func() { s.spent.add(mapped) })
		prefaultInParts(mapped[:min(size, length)])
	} else {
		r.data = make([]byte, length)
		r.init(func() {})
		if _, err := io.ReadFull(&snapshot{s.in.file, start, s.in.size}, r.data); err != nil {
			r.err = accessError(s.in.name, err)
		}
	}
	r.hold()
	return r
}

// prefaultInParts shares the work out, since one core cannot fill page tables as fast as several use them.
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

func (s *mappedSupply) take(size int, batch *Batch) {
	s.offset += int64(size)
	batch.OnRelease = s.current.hold()
	if s.current.mapped {
		batch.mapping = (*Mapping)(s.current)
	}
}

func (s *mappedSupply) close() error {
	s.await().drop()
	s.current.drop()
	s.current = nil
	s.spent.closed.Store(true)
	s.spent.unmap()
	// The rest of a partly cut page reads as zeros, without any fault.
	if s.in.shrunk() {
		return accessError(s.in.name, ErrShrunk)
	}
	return nil
}
