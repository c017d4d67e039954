package pcapio

import (
	"context"
	"io"
	"sync"

	"github.com/edsrzf/mmap-go"
)

const (
	// regionBatches sets the size of a region. Mapped pages count as resident, so
	// a file is mapped a few batches at a time.
	regionBatches = 16
	// regionAlignment is what Windows asks of an offset, and a multiple of any page size.
	regionAlignment = 64 << 10
	// regionOverlap is how far a region reaches into the next, so that an ordinary
	// record lies whole in the region where it begins.
	regionOverlap = usualSnapLength + regionAlignment
)

// A region is a stretch of a file in memory.
type region struct {
	lease
	start int64
	data  []byte
	err   error
}

func (r *region) covers(offset, size int64) bool {
	return r != nil && r.start <= offset && offset+size <= r.start+int64(len(r.data))
}

// A mappedFeed walks a regular file region by region. While one is parsed, a
// goroutine unmaps those that were released and maps the next.
type mappedFeed struct {
	in      *Input
	stride  int64
	offset  int64
	current *region
	ahead   chan *region // nil if no region is on its way
	spent   spentMappings
}

// spentMappings wait to be unmapped. The last to release a region is a sink,
// which the whole run is waiting for.
type spentMappings struct {
	mu       sync.Mutex
	mappings []mmap.MMap
}

func (s *spentMappings) add(mapped mmap.MMap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mappings = append(s.mappings, mapped)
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

func newMappedFeed(in *Input, batchBytes int) *mappedFeed {
	return &mappedFeed{in: in, stride: alignDown(regionBatches*int64(min(batchBytes, maxRecordBytes)) + regionAlignment - 1)}
}

func alignDown(offset int64) int64 { return offset &^ (regionAlignment - 1) }

func (f *mappedFeed) peek(ctx context.Context, need int) (data []byte, end error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	size := int64(need)
	if left := f.in.size - f.offset; left < size {
		size, end = left, io.EOF
	}
	if !f.current.covers(f.offset, size) || f.ahead != nil && f.offset >= f.current.start+f.stride {
		f.advance(size)
	}
	if f.current.err != nil {
		return nil, f.current.err
	}
	data = f.current.data[f.offset-f.current.start:]
	if f.ahead != nil {
		// What begins in the overlap is better read from the next region, where it is prefaulted.
		data = data[:min(int64(len(data)), max(size, f.current.start+f.stride-f.offset))]
	}
	return data, end
}

// advance moves to a region that holds the next size bytes.
func (f *mappedFeed) advance(size int64) {
	next := f.await()
	if !next.covers(f.offset, size) {
		next.drop()
		start := alignDown(f.offset)
		next = f.load(start, max(f.stride, f.offset-start+size))
	}
	f.current.drop()
	f.current = next
	if start := next.start + f.stride; !next.covers(f.in.size, 0) {
		ahead := make(chan *region, 1)
		go func() { ahead <- f.load(start, f.stride) }()
		f.ahead = ahead
	}
}

func (f *mappedFeed) await() (next *region) {
	if f.ahead != nil {
		next, f.ahead = <-f.ahead, nil
	}
	return next
}

func (r *region) drop() {
	if r != nil {
		r.release()
	}
}

// load maps size bytes and the overlap, or reads them where mapping fails.
func (f *mappedFeed) load(start, size int64) *region {
	f.spent.unmap()
	length := max(0, min(size+regionOverlap, f.in.size-start))
	r := &region{start: start}
	if mapped, err := mmap.MapRegion(f.in.file, int(length), mmap.RDONLY, 0, start); err == nil {
		r.data = mapped
		r.init(func() { f.spent.add(mapped) })
		prefault(mapped[:min(size, length)])
	} else {
		r.data = make([]byte, length)
		r.init(func() {})
		if _, err := io.ReadFull(&snapshot{f.in.file, start, f.in.size}, r.data); err != nil {
			r.err = accessError(f.in.name, err)
		}
	}
	r.hold()
	return r
}

func (f *mappedFeed) take(size int) func() {
	f.offset += int64(size)
	return f.current.hold()
}

func (f *mappedFeed) close() error {
	f.await().drop()
	f.current.drop()
	f.current = nil
	f.spent.unmap()
	// The rest of a partly cut page reads as zeros, without any fault.
	if f.in.shrunk() {
		return accessError(f.in.name, ErrShrunk)
	}
	return nil
}
