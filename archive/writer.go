package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/internal/zstdenc"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// These are the writer's choices. A reader does not depend on them.
const (
	defaultSegmentBytes = 8 << 20
	defaultPartBytes    = zstdenc.BlockBytes // a part grows by so much while that pays
	defaultBaleBytes    = 1 << 20
	segmentRecords      = 1 << 17
	// maxContextBytes is the most that a head repeats of earlier blocks.
	maxContextBytes = 256 << 10
	// defaultSealAfter leaves Flush, which comes about once a second, ample time to
	// seal a segment within ten.
	defaultSealAfter = 5 * time.Second
)

// A Level says how packets are compressed.
type Level uint8

// The levels.
const (
	Fast Level = iota
	Raw        // in raw zstd blocks, without compression
	Best       // smaller and much slower, in parts as large as a segment
)

// Options describe an archive to be written. The zero Options are the defaults.
type Options struct {
	Level Level
	// Verify reads the archive back before it gets its name.
	Verify bool
	// Origin is what is known at the start of where the packets come from.
	Origin Origin
	// Group is the text of the group by which to split unless told otherwise.
	Group string
	// NoSecondaryIndex makes the index smaller, and queries slower.
	NoSecondaryIndex bool
	// SealAfter is the age at which a flush seals a segment; 0 means five seconds.
	SealAfter time.Duration
	// Threads is how many cores compress; 0 means all. It does not change the bytes.
	Threads int

	// Replace lets Create replace an existing file, once the new one is whole,
	// and discard an unfinished one. It never touches one of the Inputs.
	Replace bool
	Inputs  *fsys.Inputs

	sizes sizes
}

// sizes lets tests get many segments, parts and runs from few packets.
type sizes struct {
	segmentBytes, baleBytes, partBytes, runPostings int
}

// PartSuffix is added to an archive's name until it is whole.
const PartSuffix = fsys.PartSuffix

// ExistsError says that Create found a file which only Options.Replace removes.
type ExistsError = fsys.ExistsError

// A Writer stores one capture, by Run, and then Commit if it is to get its name.
type Writer struct {
	sizes     sizes
	sealAfter time.Duration
	threads   int
	file      *fsys.StagedFile // nil if the caller brought an io.Writer
	index     *index.Builder
	conveyor  *conveyor

	// describers has a value for each piece that another goroutine is describing.
	describers chan struct{}
	// mayHold says that a window's memory is mostly packets that are stored.
	mayHold bool
	// live says that the source is a stream whose windows may be few and far between.
	live    bool
	packets uint64

	open     *segment // nil between segments
	openedAt time.Time
	// state and context describe the capture after the last block.
	state   position
	context []byte

	origin Origin
	// trusted is how many packets a failed sync or verification leaves beyond doubt.
	trusted uint64
	// finished says that the tail is written, and secured that all is durable and verified.
	verify, finished, secured, committed bool
}

// Create starts an archive under its name with PartSuffix. A path that is a
// device or a named pipe is written as it is. Close must be called.
func Create(path string, o Options) (*Writer, error) {
	file, err := fsys.CreateStaged(path, o.Replace, o.Inputs)
	if err != nil {
		return nil, err
	}
	if o.Verify && file.IsDevice() {
		return nil, errors.Join(fmt.Errorf("cannot verify %s: it is not a file that can be read back", path), file.Close())
	}
	w := newWriter(newOutput(file.Name(), file), o)
	w.file, w.verify, w.conveyor.checkName = file, o.Verify, file.CheckName
	return w, nil
}

// NewWriter starts an archive on any stream. Close must be called.
func NewWriter(to io.Writer, o Options) *Writer {
	return newWriter(newOutput("the archive", to), o)
}

func newWriter(out *output, o Options) *Writer {
	o.sizes.segmentBytes = cmp.Or(o.sizes.segmentBytes, defaultSegmentBytes)
	o.sizes.partBytes = cmp.Or(o.sizes.partBytes, defaultPartBytes)
	o.sizes.baleBytes = cmp.Or(o.sizes.baleBytes, o.sizes.partBytes*(defaultBaleBytes/defaultPartBytes))
	if o.Level == Best {
		o.sizes.baleBytes = o.sizes.segmentBytes
	}
	out.write(appendHeader(nil, archiveTag, o.Group))
	out.writeOrigin(o.Origin) // here too, for an archive that is never finished
	_ = out.flush()           // so that even an empty file tells what it is; a failure is met again
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings, Threads: o.Threads})
	return &Writer{
		describers: make(chan struct{}, threadCount(o.Threads)),
		sizes:      o.sizes, sealAfter: cmp.Or(o.SealAfter, defaultSealAfter), threads: o.Threads, origin: o.Origin, trusted: math.MaxUint64, index: builder, conveyor: newConveyor(out, builder, o),
	}
}

// inCaptureOrder walks through the blocks and packets of a window.
func inCaptureOrder(window *session.Batch, marks []session.Mark, block func(*pcapio.Block), packets func([]session.Mark)) {
	done := 0
	for i := range window.Blocks {
		before := window.Blocks[i].Before
		packets(marks[done:before])
		block(&window.Blocks[i])
		done = before
	}
	packets(marks[done:])
}

// sink is the split.Sink side of a Writer, for a split with its Recapture.
type sink struct{ *Writer }

// Write only decides where segments end. All else happens on other goroutines.
func (w sink) Write(window *session.Batch) error {
	inCaptureOrder(window, w.index.Marks(window), w.addBlock, func(marks []session.Mark) {
		for len(marks) > 0 {
			packets := window.Packets[marks[0].Packet:][:len(marks)]
			s, count, size := w.room(len(packets[0].Record)), 1, len(packets[0].Record)
			room, most := w.sizes.segmentBytes-s.bytes(), min(len(packets), segmentRecords-s.count())
			for ; count < most && size+len(packets[count].Record) <= room; count++ {
				size += len(packets[count].Record)
			}
			w.addPackets(s, window, marks[:count], size)
			marks = marks[count:]
		}
	})
	return w.conveyor.failure()
}

// A window may keep much more memory than its packets take, so only a few small
// ones are held. A large one is also worth a goroutine.
const (
	smallWindow, largeWindow = 16 << 10, 128 << 10
	maxSmallHolds            = 64
)

func (w *Writer) addPackets(s *segment, window *session.Batch, marks []session.Mark, size int) {
	s.packets, s.packetBytes, w.packets = s.packets+len(marks), s.packetBytes+size, w.packets+uint64(len(marks))
	large, keepsBytes := size >= largeWindow, w.mayHold && window.Skipped == 0
	hold, held := split.Hold{}, large || keepsBytes && size >= smallWindow && len(s.holds) < maxSmallHolds && !w.live
	if held {
		hold, held = split.HoldWindow(window)
	}
	if !held {
		s.pieceFor(false).describe(window, marks, s.roomToCopy(size))
		return
	}
	var room []byte
	if keepsBytes {
		s.holds = append(s.holds, hold)
	} else {
		room = s.roomToCopy(size)
	}
	p := s.pieceFor(true)
	describe := func() {
		w.conveyor.guard(func() { p.describe(window, marks, room) })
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
	w.room(len(block.Bytes)).addBlock(block, w.packets > 0)
	if w.state.advance(block) && len(w.context) <= maxContextBytes {
		w.context = append(w.context, block.Bytes...)
	}
}

// advance reports whether the block changes the position.
func (p *position) advance(block *pcapio.Block) bool {
	switch block.Type {
	case pcapio.SectionBlock:
		*p = position{sections: p.sections + 1}
	case pcapio.InterfaceBlock:
		p.interfaces++
	default:
		return false
	}
	return true
}

// room returns the segment that takes a record of this size. Where segments end
// does not depend on where windows do.
func (w *Writer) room(size int) *segment {
	if s := w.open; s == nil || s.bytes()+size > w.sizes.segmentBytes || s.count() == segmentRecords {
		w.begin()
	}
	return w.open
}

func (w *Writer) begin() {
	w.seal()
	w.open, w.openedAt = w.conveyor.take(), time.Now()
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
	w.conveyor.send(w.open)
	w.open = nil
	if overfull {
		_ = w.conveyor.wait() // so that only one segment grows for giant records; a failure is met again
	}
}

// Flush seals the open segment once that is old enough,
// so that a killed run loses little.
func (w sink) Flush() error {
	if time.Since(w.openedAt) < w.sealAfter {
		return w.conveyor.failure()
	}
	w.seal()
	return w.conveyor.wait()
}

// Finish writes the last segment. The index follows
// in End, when all is known of how the input ended.
func (w sink) Finish() error {
	w.seal()
	w.index.Prepare()
	return w.conveyor.stop()
}

// stop drops the open segment, if a failure has left one, and waits for the rest.
func (w *Writer) stop() error {
	if w.open != nil {
		w.open.letGo()
		w.open = nil
	}
	return w.conveyor.stop()
}
