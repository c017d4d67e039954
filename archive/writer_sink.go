package archive

import (
	"time"

	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// inCaptureOrder walks through the blocks and packets of a batch.
func inCaptureOrder(batch *session.Batch, marks []session.Mark, block func(*pcapio.Block), packets func([]session.Mark)) {
	done := 0
	for i := range batch.Blocks {
		before := batch.Blocks[i].Before
		packets(marks[done:before])
		block(&batch.Blocks[i])
		done = before
	}
	packets(marks[done:])
}

// sink is the split.Sink side of a Writer, for a split with its Redissection.
type sink struct{ *Writer }

// Write only decides where segments end. All else happens on other goroutines.
func (w sink) Write(batch *session.Batch) error {
	inCaptureOrder(batch, w.index.Marks(batch), w.addBlock, func(marks []session.Mark) {
		for len(marks) > 0 {
			packets := batch.Packets[marks[0].Packet:][:len(marks)]
			s := w.segmentFor(len(packets[0].Record))
			count := 1
			size := len(packets[0].Record)
			room := w.sizes.segmentBytes - s.bytes()
			most := min(len(packets), segmentRecords-s.count())
			for ; count < most && size+len(packets[count].Record) <= room; count++ {
				size += len(packets[count].Record)
			}
			w.addPackets(s, batch, marks[:count], size)
			marks = marks[count:]
		}
	})
	return w.segments.failure()
}

// Holding a batch saves copying its packets. But a batch may occupy much more memory
// than its packets, so only a few small ones are held. A large one gets a goroutine.
const (
	smallBatch, largeBatch = 16 << 10, 128 << 10
	maxSmallHolds          = 64
)

// addPackets adds the marked packets, of size bytes in all, to a segment. It either
// holds their batch until the segment is compressed, or copies them.
func (w *Writer) addPackets(s *segment, batch *session.Batch, marks []session.Mark, size int) {
	s.packets += len(marks)
	s.packetBytes += size
	w.packets += uint64(len(marks))
	large := size >= largeBatch
	keepsBytes := w.mayHold && batch.Skipped == 0
	holdSmall := keepsBytes && !w.live && size >= smallBatch && len(s.holds) < maxSmallHolds
	var hold split.Hold
	held := false
	if large || holdSmall {
		hold, held = split.HoldBatch(batch)
	}
	if !held {
		s.runFor(false).describe(batch, marks, s.roomToCopy(size))
		return
	}
	var room []byte
	if keepsBytes {
		s.holds = append(s.holds, hold)
	} else {
		room = s.roomToCopy(size)
	}
	p := s.runFor(true)
	describe := func() {
		w.segments.guard(func() { p.describe(batch, marks, room) })
		hold.Done()
		if room != nil {
			hold.Release()
		}
	}
	if !large || w.threads == 1 {
		describe()
		return
	}
	w.describers <- struct{}{}
	s.describing.Go(func() {
		profile.Enter(profile.Spread)
		describe()
		<-w.describers
	})
}

func (w *Writer) addBlock(block *pcapio.Block) {
	// A segment's blocks are stored ahead of its packets, which is a valid
	// capture only if all are of one section.
	if block.Type == pcapio.SectionBlock {
		w.seal()
		w.context = nil
	}
	w.segmentFor(len(block.Bytes)).addBlock(block, w.packets > 0)
	if w.state.advance(block) && len(w.context) <= maxContextBytes {
		w.context = append(w.context, block.Bytes...)
	}
}

// segmentFor returns the segment that takes a record of this size. Where segments end
// does not depend on where batches end, so equal input gives an equal archive.
func (w *Writer) segmentFor(size int) *segment {
	if s := w.open; s == nil || s.bytes()+size > w.sizes.segmentBytes || s.count() == segmentRecords {
		w.begin()
	}
	return w.open
}

func (w *Writer) begin() {
	w.seal()
	w.open = w.segments.emptySegment()
	w.openedAt = time.Now()
	w.open.head.before, w.open.head.context = w.state, nil
	if len(w.context) <= maxContextBytes {
		w.open.head.context = w.context
	}
}

func (w *Writer) seal() {
	if w.open == nil {
		return
	}
	overfull := w.open.bytes() > w.sizes.segmentBytes
	w.segments.submit(w.open)
	w.open = nil
	if overfull {
		_ = w.segments.wait() // so that only one segment grows for oversized records; the next call repeats any error
	}
}

// Flush seals the open segment once that is old enough, so that a killed run loses little.
func (w sink) Flush() error {
	if time.Since(w.openedAt) < w.sealAfter {
		return w.segments.failure()
	}
	w.seal()
	return w.segments.wait()
}

// Finish writes the last segment. Run writes the index, once it knows how the input ended.
func (w sink) Finish() error {
	w.seal()
	w.index.Prepare()
	return w.segments.stop()
}
