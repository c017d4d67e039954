package archive

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/index"
)

// conveyorSegments bounds a writer's memory: one segment fills, one is compressed
// and one is written.
const conveyorSegments = 3

// A conveyor compresses and writes sealed segments behind the Writer's back. Each
// has a goroutine, which waits for the one before to finish writing.
type conveyor struct {
	sizes  sizes
	free   chan *segment
	made   int
	memory offHeap
	// written is closed when the segment sent last is out.
	written chan struct{}
	failed  atomic.Pointer[error]

	packing sync.Mutex
	packers []packer

	// What follows belongs to the segment whose turn it is to write.
	out   *output
	index *index.Builder
	tail  tail
	// checkName fails if what is written could no longer be opened.
	checkName func() error
}

func newConveyor(out *output, builder *index.Builder, o Options) *conveyor {
	c := &conveyor{
		sizes: o.sizes, free: make(chan *segment, conveyorSegments), written: make(chan struct{}),
		packers: make([]packer, threadCount(o.Threads)), out: out, index: builder,
		checkName: func() error { return nil },
	}
	for i := range c.packers {
		c.packers[i].raw = o.Raw
	}
	close(c.written)
	return c
}

// take returns an empty segment, and waits for one if need be.
func (c *conveyor) take() *segment {
	if len(c.free) > 0 || c.made == conveyorSegments {
		return <-c.free
	}
	c.made++
	return newSegment(&c.memory, c.sizes)
}

func (c *conveyor) send(s *segment) {
	turn, written := c.written, make(chan struct{})
	c.written = written
	go func() {
		s.cluster(c.sizes.partBytes)
		c.packing.Lock()
		spread(c.packers, len(s.head.parts), func(p *packer, part int) { p.pack(s, part) })
		c.packing.Unlock()
		<-turn
		if err := c.write(s); err != nil {
			c.failed.CompareAndSwap(nil, &err)
		}
		s.reset()
		c.free <- s
		close(written)
	}()
}

func (c *conveyor) write(s *segment) error {
	h, offset := &s.head, c.out.offset
	h.offset, h.number, h.firstPacket = uint64(offset), c.tail.segments, c.tail.packets
	if h.number == 0 {
		h.identity = 0
		c.tail.identity = xxhash.Sum64(h.encode())
	}
	h.identity = c.tail.identity
	c.out.writeEnvelope(segmentTag, h.encode())
	c.out.writeParts(s.stored)
	chunks := s.span.Chunks()
	for i := range chunks {
		chunks[i] = index.Chunk{Offset: h.offset, Part: uint64(i)}
	}
	c.index.Commit(&s.span)
	if err := cmp.Or(c.out.flush(), c.checkName()); err != nil {
		return err
	}
	c.tail.segments++
	c.tail.packets += uint64(h.packets())
	return nil
}

func (c *conveyor) failure() error {
	if err := c.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// wait returns when all that was sent is written.
func (c *conveyor) wait() error {
	<-c.written
	return c.failure()
}

// stop waits like wait, and then frees the segments. None may be open.
func (c *conveyor) stop() error {
	err := c.wait()
	c.free, c.made = make(chan *segment, conveyorSegments), 0
	c.memory.free()
	return err
}

// finish writes the index and the tail, once the conveyor has stopped.
func (c *conveyor) finish(origin Origin) error {
	c.tail.root = c.index.Finish()
	c.out.writeOrigin(origin)
	c.tail.offset = uint64(c.out.offset)
	c.out.writeEnvelope(tailTag, c.tail.encode())
	return c.out.flush()
}
