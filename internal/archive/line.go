package archive

import (
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/index"
)

// lineSegments bounds a writer's memory: one segment fills, one is compressed
// and one is written.
const lineSegments = 3

// A line compresses and writes sealed segments behind the Writer's back. Each
// has a goroutine, which waits for the one before to finish writing.
type line struct {
	sizes  sizes
	free   chan *segment
	made   int
	memory region
	// written is closed when the segment sent last is out.
	written chan struct{}
	failed  atomic.Pointer[error]

	packing sync.Mutex
	packers []packer

	// What follows belongs to the segment whose turn it is to write.
	out   *output
	index *index.Builder
	tail  tail
}

func newLine(out *output, builder *index.Builder, o Options) *line {
	l := &line{
		sizes: o.sizes, free: make(chan *segment, lineSegments), written: make(chan struct{}),
		packers: make([]packer, threadCount(o.Threads)), out: out, index: builder,
	}
	for i := range l.packers {
		l.packers[i].raw = o.Raw
	}
	close(l.written)
	return l
}

// take returns an empty segment, and waits for one if need be.
func (l *line) take() *segment {
	if len(l.free) > 0 || l.made == lineSegments {
		return <-l.free
	}
	l.made++
	return newSegment(&l.memory, l.sizes)
}

func (l *line) send(s *segment) {
	turn, written := l.written, make(chan struct{})
	l.written = written
	go func() {
		s.cluster(l.sizes.partBytes)
		l.packing.Lock()
		spread(l.packers, len(s.head.parts), func(p *packer, part int) { p.pack(s, part) })
		l.packing.Unlock()
		<-turn
		if err := l.write(s); err != nil {
			l.failed.CompareAndSwap(nil, &err)
		}
		s.reset()
		l.free <- s
		close(written)
	}()
}

func (l *line) write(s *segment) error {
	h, offset := &s.head, l.out.offset
	h.offset, h.number, h.firstPacket = uint64(offset), l.tail.segments, l.tail.packets
	if h.number == 0 {
		h.identity = 0
		l.tail.identity = xxhash.Sum64(h.encode())
	}
	h.identity = l.tail.identity
	l.out.writeEnvelope(segmentTag, h.encode())
	l.out.writeParts(s.stored)
	chunks := s.span.Chunks()
	for i := range chunks {
		chunks[i] = index.Chunk{Offset: h.offset, Part: uint64(i)}
	}
	l.index.Commit(&s.span)
	if err := l.out.flush(); err != nil {
		return err
	}
	l.tail.segments++
	l.tail.packets += uint64(h.packets())
	return nil
}

func (l *line) failure() error {
	if err := l.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// wait returns when all that was sent is written.
func (l *line) wait() error {
	<-l.written
	return l.failure()
}

// stop waits like wait, and then frees the segments. None may be open.
func (l *line) stop() error {
	err := l.wait()
	l.free, l.made = make(chan *segment, lineSegments), 0
	l.memory.free()
	return err
}

func (l *line) finish() error {
	if err := l.stop(); err != nil {
		return err
	}
	l.tail.root = l.index.Finish()
	l.tail.offset = uint64(l.out.offset)
	l.out.writeEnvelope(tailTag, l.tail.encode())
	return l.out.flush()
}
