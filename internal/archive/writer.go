package archive

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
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
	sizes sizes
	file  *staged.File // nil if the caller brought an io.Writer
	index *index.Builder
	line  *line

	open     *segment // nil between segments
	openedAt time.Time
	// state and context describe the capture after the last block.
	state   position
	context []byte

	finished bool
}

// Create starts an archive under its name with PartSuffix. A path that is a
// device or a named pipe is written as it is. Close must be called.
func Create(path string, o Options) (*Writer, error) {
	file, err := staged.Create(path, o.Replace, o.Inputs)
	if err != nil {
		return nil, err
	}
	w := newWriter(newOutput(file.Name(), file), o)
	w.file = file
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
	_ = out.flush() // so that even an empty file tells what it is; a failure is met again
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings})
	return &Writer{sizes: o.sizes, index: builder, line: newLine(out, builder, o)}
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
	return cmp.Or(err, w.line.failure())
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
	w.open, w.openedAt = w.line.take(), time.Now()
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
	w.line.send(w.open)
	if w.open = nil; overfull {
		_ = w.line.wait() // so that only one segment grows for giant records; a failure is met again
	}
}

// Flush implements pipeline.Sink. It seals the open segment once that is five
// seconds old, so that a killed run loses little.
func (w *Writer) Flush() error {
	if time.Since(w.openedAt) < sealAfter {
		return w.line.failure()
	}
	w.seal()
	return w.line.wait()
}

// Finish implements pipeline.Sink. It writes the last segment and the index.
func (w *Writer) Finish() error {
	w.seal()
	err := w.line.finish()
	w.finished = err == nil
	return err
}

// Commit makes a finished archive durable, and then gives it its name. Whether
// to call it after the input ended early is for the caller to decide.
func (w *Writer) Commit() error {
	switch {
	case !w.finished:
		return errors.New("the archive is not finished")
	case w.file == nil:
		return nil
	}
	return w.file.Commit()
}

// Close frees the writer. An archive that was not committed keeps PartSuffix,
// unless not one segment of it was written.
func (w *Writer) Close() error {
	w.open = nil
	_ = w.line.stop() // Write, Flush or Finish has reported it
	switch {
	case w.file == nil:
		return nil
	case w.line.tail.segments == 0:
		return w.file.Discard()
	}
	return w.file.Close()
}
