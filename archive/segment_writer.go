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

// A segmentWriter compresses and writes sealed segments in the background. Each
// segment has its own goroutine, which writes once the segment before it is written.
type segmentWriter struct {
	sizes sizes
	level Level
	// free holds the segments that are ready for reuse. Its capacity limits how many
	// are allocated.
	free      chan *segment
	allocated int
	memory    offHeap
	// written is closed when the segment submitted last has been written.
	written chan struct{}
	failed  atomic.Pointer[error]
	// packers holds the idle packers, which all segments share.
	packers chan *packer

	// The fields below belong to the goroutine whose turn it is to write.
	out    *output
	index  *index.Builder
	tail   tail
	vector [][]byte
	// checkName fails if the file has been deleted or renamed.
	checkName     func() error
	beforeSegment func(packets uint64) error
}

// BeforeSegment sets a function that is called before each segment is written, with the
// number of packets that the archive will then hold. Its error fails the archive. It
// must be set before Run.
func (w *Writer) BeforeSegment(call func(packets uint64) error) { w.segments.beforeSegment = call }

// These limits bound a writer's memory. Three segments let one fill while one is
// compressed and one is written. A segment has work for about eight packers.
const (
	minSegments, maxSegments   = 3, 4
	maxPackers, maxBestPackers = 16, 3
)

func newSegmentWriter(out *output, builder *index.Builder, o Options) *segmentWriter {
	packers := min(threadCount(o.Threads), maxPackers)
	if o.Level == Best {
		packers = min(packers, maxBestPackers)
	}
	segments := min(minSegments+packers/8, maxSegments)
	if o.Level == Best { // a segment is one job, and its packer holds a copy of it
		segments = min(packers+1, minSegments)
	}
	w := &segmentWriter{
		sizes:     o.sizes,
		level:     o.Level,
		free:      make(chan *segment, segments),
		written:   make(chan struct{}),
		packers:   make(chan *packer, packers),
		out:       out,
		index:     builder,
		checkName: func() error { return nil },
	}
	for range packers {
		w.packers <- nil // made when first needed
	}
	close(w.written)
	return w
}

// emptySegment returns a segment to fill. It waits if all are in use.
func (w *segmentWriter) emptySegment() *segment {
	if len(w.free) > 0 || w.allocated == cap(w.free) {
		return <-w.free
	}
	w.allocated++
	w.memory.huge = w.allocated > 1 // a small capture would touch little of a huge page
	return newSegment(&w.memory, w.sizes)
}

// submit compresses and writes a segment in the background, and then frees it.
func (w *segmentWriter) submit(s *segment) {
	turn := w.written
	written := make(chan struct{})
	w.written = written
	go func() {
		profile.Enter(profile.Spread)
		w.pack(s)
		s.releaseBatches()
		profile.Enter("writing segments")
		<-turn
		if w.failure() == nil {
			w.fail(w.write(s))
		}
		s.reset()
		w.free <- s
		close(written)
	}()
}

// guard runs work that reads packets, unless the archive has failed. The packets may
// be mapped from a file, and if that shrinks the fault becomes the archive's error.
func (w *segmentWriter) guard(work func()) {
	if w.failure() == nil {
		w.fail(pcapio.Guard(func() error { work(); return nil }))
	}
}

// pack clusters a segment and compresses it, with as many packers as are idle.
func (w *segmentWriter) pack(s *segment) {
	s.describing.Wait()
	w.guard(func() {
		for _, p := range s.runs {
			s.span.Stats.Absorb(&p.stats)
		}
		s.planJobs(w.sizes.jobBytes, w.level)
	})
	var packing sync.WaitGroup
	var taken atomic.Int64
	for range min(len(s.jobs), cap(w.packers)) {
		packing.Go(func() {
			p := <-w.packers
			for i := int(taken.Add(1)) - 1; i < len(s.jobs); i = int(taken.Add(1)) - 1 {
				if p == nil {
					p = &packer{level: w.level, jobBytes: w.sizes.jobBytes, blockBytes: w.sizes.partBytes}
				}
				w.guard(func() { p.pack(s, &s.jobs[i]) })
			}
			w.packers <- p
		})
	}
	packing.Wait()
}

// write appends a packed segment to the archive and adds it to the index.
func (w *segmentWriter) write(s *segment) error {
	if w.beforeSegment != nil {
		if err := w.beforeSegment(w.tail.packets + uint64(s.packets)); err != nil {
			return err
		}
	}
	h := &s.head
	h.offset = uint64(w.out.offset)
	h.number = w.tail.segments
	h.firstPacket = w.tail.packets
	h.parts = h.parts[:0]
	w.vector = w.vector[:0]
	for i := range s.jobs {
		for _, packed := range s.jobs[i].parts {
			h.parts = append(h.parts, packed.part)
			w.vector = append(w.vector, packed.envelope, packed.frame)
		}
	}
	if h.number == 0 {
		h.identity = 0
		w.tail.identity = xxhash.Sum64(h.encode())
	}
	h.identity = w.tail.identity
	w.out.writeEnvelope(segmentTag, h.encode())
	s.addChunks(w.out.offset)
	w.out.writeParts(w.vector)
	clear(w.vector)
	if err := cmp.Or(w.out.flush(), w.checkName()); err != nil {
		return err
	}
	w.tail.segments++
	w.tail.packets += uint64(s.packets)
	w.index.Commit(&s.span)
	return w.out.flush()
}

// addChunks adds each part to the index with all that the head says of it, so that a
// query need not read the head. The first part is stored at offset.
func (s *segment) addChunks(offset int64) {
	h := &s.head
	for i := range s.jobs {
		for _, packed := range s.jobs[i].parts {
			number := len(s.span.Chunks)
			s.span.AddChunk(index.Chunk{
				Offset:      h.offset,
				Part:        uint64(number),
				FirstPacket: h.firstPacket,
				SpanPackets: uint64(s.packets),
				Blocks:      h.holdsBlocks(number),
				Start:       uint64(offset),
				Length:      uint64(packed.storedBytes),
				PlainLength: uint64(packed.plainBytes),
				Records:     uint64(packed.records),
				Checksum:    packed.checksum & shortChecksum,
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

func (w *segmentWriter) fail(err error) {
	if err != nil {
		w.failed.CompareAndSwap(nil, &err)
	}
}

func (w *segmentWriter) failure() error {
	if err := w.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// wait returns when every submitted segment has been written.
func (w *segmentWriter) wait() error {
	<-w.written
	return w.failure()
}

// stop waits, and then frees the memory of segments and packers. No segment may be
// in the course of being filled.
func (w *segmentWriter) stop() error {
	err := w.wait()
	w.free = make(chan *segment, cap(w.free))
	w.allocated = 0
	w.memory.free()
	for range cap(w.packers) {
		if p := <-w.packers; p != nil {
			p.memory.free()
		}
		w.packers <- nil
	}
	return err
}

// finish writes the index and the tail, after stop.
func (w *segmentWriter) finish(origin Origin) error {
	w.tail.root = w.index.Finish()
	w.out.writeOrigin(origin)
	w.tail.offset = uint64(w.out.offset)
	w.out.writeEnvelope(tailTag, w.tail.encode())
	return w.out.flush()
}
