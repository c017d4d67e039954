package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/staged"
)

// These are the writer's choices. A reader does not depend on them.
const (
	defaultSegmentBytes = 8 << 20
	defaultPartBytes    = 128 << 10 // one zstd block
	segmentRecords      = 1 << 17
	// maxContextBytes is the most that a head repeats of earlier blocks.
	maxContextBytes = 256 << 10
	// sealAfter leaves Flush, which comes about once a second, ample time to
	// seal a segment within ten.
	sealAfter = 5 * time.Second
)

// Options describe an archive to be written. The zero Options are the defaults.
type Options struct {
	// Raw stores the packets in raw zstd blocks, without compressing them.
	Raw bool
	// Verify reads the archive back before it gets its name.
	Verify bool
	// Origin is what is known at the start of where the packets come from.
	Origin Origin
	// Group is the text of the group by which to split unless told otherwise.
	Group string
	// NoSecondaryIndex makes the index smaller, and queries slower.
	NoSecondaryIndex bool
	// Threads is how many cores compress; 0 means all. It does not change the bytes.
	Threads int

	// Replace lets Create replace an existing file, once the new one is whole,
	// and discard an unfinished one. It never touches one of the Inputs.
	Replace bool
	Inputs  []fs.FileInfo

	sizes sizes
}

// sizes lets tests get many segments, parts and runs from few packets.
type sizes struct {
	segmentBytes, partBytes, runPostings int
}

// PartSuffix is added to an archive's name until it is whole.
const PartSuffix = staged.Suffix

// ExistsError says that Create found a file which only Options.Replace removes.
type ExistsError = staged.ExistsError

// A Writer is a pipeline.Sink that stores a capture. The split must have
// group.Sessions, the default tunnel depth, and no selection or steps.
type Writer struct {
	sizes    sizes
	threads  int
	file     *staged.File // nil if the caller brought an io.Writer
	index    *index.Builder
	conveyor *conveyor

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
	file, err := staged.Create(path, o.Replace, o.Inputs)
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
	out.write(appendHeader(nil, archiveTag, o.Group))
	out.writeOrigin(o.Origin) // here too, for an archive that is never finished
	_ = out.flush()           // so that even an empty file tells what it is; a failure is met again
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings})
	return &Writer{sizes: o.sizes, threads: o.Threads, origin: o.Origin, trusted: math.MaxUint64, index: builder, conveyor: newConveyor(out, builder, o)}
}

var errNotWhole = errors.New("an index needs exactly one entry for each packet: split with group.Sessions and no selection")

// inCaptureOrder walks through the blocks and packets of a whole window, and
// tells the index of each block.
func inCaptureOrder(window *bucket.Window, ix *index.Builder, block func(*pcapio.Block), packets func(entries []bucket.Entry)) error {
	if len(window.Entries) != len(window.Packets) {
		return errNotWhole
	}
	done := 0
	packetsUpTo := func(end int) {
		for some := range slices.Chunk(window.Entries[done:end], 32) {
			ix.Expect(some)
			packets(some)
		}
		done = end
	}
	for i := range window.Blocks {
		packetsUpTo(window.Blocks[i].Before)
		block(&window.Blocks[i])
		ix.AddBlock(&window.Blocks[i])
	}
	packetsUpTo(len(window.Entries))
	return nil
}

// Write implements pipeline.Sink.
func (w *Writer) Write(window *bucket.Window) error {
	err := inCaptureOrder(window, w.index, w.addBlock, func(entries []bucket.Entry) {
		for i := range entries {
			entry := &entries[i]
			packet, layers := window.Packets[entry.Index], &window.Layers[entry.Index]
			s := w.room(len(packet.Record))
			s.addPacket(packet, layers, w.index.AddPacket(&s.span, window, entry))
		}
	})
	return cmp.Or(err, w.conveyor.failure())
}

func (w *Writer) addBlock(block *pcapio.Block) {
	// A segment's blocks are stored ahead of its packets, which is a valid
	// capture only if all are of one section.
	if block.Type == pcapio.SectionBlock {
		w.seal()
		w.context = nil
	}
	w.room(len(block.Bytes)).addBlock(block)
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
	if w.open = nil; overfull {
		_ = w.conveyor.wait() // so that only one segment grows for giant records; a failure is met again
	}
}

// Flush implements pipeline.Sink. It seals the open segment once that is five
// seconds old, so that a killed run loses little.
func (w *Writer) Flush() error {
	if time.Since(w.openedAt) < sealAfter {
		return w.conveyor.failure()
	}
	w.seal()
	return w.conveyor.wait()
}

// Finish implements pipeline.Sink. It writes the last segment. The index follows
// in End, when all is known of how the input ended.
func (w *Writer) Finish() error {
	w.seal()
	return w.conveyor.stop()
}
