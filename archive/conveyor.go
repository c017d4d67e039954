package archive

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
)

// A conveyor compresses and writes sealed segments behind the Writer's back. Each
// has a goroutine, which waits for the one before to finish writing.
type conveyor struct {
	sizes sizes
	level Level
	// free has a place for each segment that there may be.
	free   chan *segment
	made   int
	memory offHeap
	// written is closed when the segment sent last is out.
	written chan struct{}
	failed  atomic.Pointer[error]
	// packers has those that are idle. All segments share them.
	packers chan *packer

	// What follows belongs to the segment whose turn it is to write.
	out    *output
	index  *index.Builder
	tail   tail
	vector [][]byte
	// checkName fails if what is written could no longer be opened.
	checkName     func() error
	beforeSegment func(packets uint64) error
}

// BeforeSegment sets a function that is called before each segment is written, with the
// number of packets that the archive will then hold. Its error fails the archive. It
// must be set before Run.
func (w *Writer) BeforeSegment(call func(packets uint64) error) { w.conveyor.beforeSegment = call }

// The bounds on a writer's memory. With the least segments, one fills, one is
// compressed and one is written. Each has work for eight packers.
const (
	minSegments, maxSegments   = 3, 4
	maxPackers, maxBestPackers = 16, 3
)

func newConveyor(out *output, builder *index.Builder, o Options) *conveyor {
	packers := min(threadCount(o.Threads), maxPackers)
	if o.Level == Best {
		packers = min(packers, maxBestPackers)
	}
	segments := min(minSegments+packers/8, maxSegments)
	if o.Level == Best { // a segment is one bale
		segments = packers + 1
	}
	c := &conveyor{
		sizes: o.sizes, level: o.Level, free: make(chan *segment, segments), written: make(chan struct{}),
		packers: make(chan *packer, packers), out: out, index: builder, checkName: func() error { return nil },
	}
	for range packers {
		c.packers <- nil // made when first needed
	}
	close(c.written)
	return c
}

// take returns an empty segment, and waits for one if need be.
func (c *conveyor) take() *segment {
	if len(c.free) > 0 || c.made == cap(c.free) {
		return <-c.free
	}
	c.made++
	c.memory.huge = c.made > 1 // a small capture would touch little of a huge page
	return newSegment(&c.memory, c.sizes)
}

func (c *conveyor) send(s *segment) {
	turn, written := c.written, make(chan struct{})
	c.written = written
	go func() {
		profile.Enter(profile.Spread)
		c.pack(s)
		s.letGo()
		profile.Enter("writing segments")
		<-turn
		if c.failure() == nil {
			c.fail(c.write(s))
		}
		s.reset()
		c.free <- s
		close(written)
	}()
}

// guard runs work that reads packets, which may be mapped from a file that shrinks.
func (c *conveyor) guard(work func()) {
	if c.failure() == nil {
		c.fail(pcapio.Guard(func() error { work(); return nil }))
	}
}

func (c *conveyor) pack(s *segment) {
	s.describing.Wait()
	c.guard(func() {
		for _, p := range s.pieces {
			s.span.Digest.Absorb(&p.digest)
		}
		s.cutBales(c.sizes.baleBytes, c.level)
	})
	var packing sync.WaitGroup
	var taken atomic.Int64
	for range min(len(s.bales), cap(c.packers)) {
		packing.Go(func() {
			p := <-c.packers
			for i := int(taken.Add(1)) - 1; i < len(s.bales); i = int(taken.Add(1)) - 1 {
				if p == nil {
					p = &packer{level: c.level, baleBytes: c.sizes.baleBytes, blockBytes: c.sizes.partBytes}
				}
				c.guard(func() { p.pack(s, &s.bales[i]) })
			}
			c.packers <- p
		})
	}
	packing.Wait()
}

func (c *conveyor) write(s *segment) error {
	if c.beforeSegment != nil {
		if err := c.beforeSegment(c.tail.packets + uint64(s.packets)); err != nil {
			return err
		}
	}
	h := &s.head
	h.offset, h.number, h.firstPacket, h.parts = uint64(c.out.offset), c.tail.segments, c.tail.packets, h.parts[:0]
	c.vector = c.vector[:0]
	for i := range s.bales {
		for _, packed := range s.bales[i].parts {
			h.parts, c.vector = append(h.parts, packed.part), append(c.vector, packed.envelope, packed.frame)
		}
	}
	if h.number == 0 {
		h.identity = 0
		c.tail.identity = xxhash.Sum64(h.encode())
	}
	h.identity = c.tail.identity
	c.out.writeEnvelope(segmentTag, h.encode())
	s.addChunks(c.out.offset)
	c.out.writeParts(c.vector)
	clear(c.vector)
	if err := cmp.Or(c.out.flush(), c.checkName()); err != nil {
		return err
	}
	c.tail.segments++
	c.tail.packets += uint64(s.packets)
	c.index.Commit(&s.span)
	return c.out.flush()
}

// addChunks tells the index all that a head says of each part, so that a query
// need not read the head. The first part is at this offset.
func (s *segment) addChunks(offset int64) {
	h := &s.head
	for i := range s.bales {
		for _, packed := range s.bales[i].parts {
			number := len(s.span.Chunks)
			s.span.AddChunk(index.Chunk{
				Offset: h.offset, Part: uint64(number), FirstPacket: h.firstPacket, SpanPackets: uint64(s.packets), Blocks: h.holdsBlocks(number),
				Start: uint64(offset), Length: uint64(packed.storedBytes), PlainLength: uint64(packed.plainBytes),
				Records: uint64(packed.records), Checksum: packed.checksum & shortChecksum,
			})
			offset += int64(packed.storedBytes)
			for _, session := range packed.sessions {
				s.span.Post(session)
			}
			if packed.fragments {
				s.span.PostFragment()
			}
		}
	}
}

func (c *conveyor) fail(err error) {
	if err != nil {
		c.failed.CompareAndSwap(nil, &err)
	}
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
	c.free, c.made = make(chan *segment, cap(c.free)), 0
	c.memory.free()
	for range cap(c.packers) {
		if p := <-c.packers; p != nil {
			p.memory.free()
		}
		c.packers <- nil
	}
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
