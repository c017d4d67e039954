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
	"github.com/capsplit/capsplit/internal/zstdenc"
)

// These are the writer's choices. A reader does not depend on them.
const (
	defaultSegmentBytes = 8 << 20
	defaultPartBytes    = zstdenc.BlockBytes // a part grows in steps of this size while that improves compression
	defaultJobBytes     = 1 << 20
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
	Best       // smaller and slower, in parts as large as a segment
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
	segmentBytes, jobBytes, partBytes, runPostings int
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
	segments  *segmentWriter

	// describers limits the goroutines that describe runs of packets.
	describers chan struct{}
	// mayHold says that all packets of a batch are stored, so holding one wastes no memory.
	mayHold bool
	// live says that the source is a stream whose batches may be few and far between.
	live    bool
	packets uint64

	open     *segment // nil between segments
	openedAt time.Time
	// state and context describe the capture after the last block.
	state   position
	context []byte

	origin Origin
	// trusted limits the packets that count as written, after a failed sync or verification.
	trusted   uint64
	verify    bool
	finished  bool // the tail is written
	synced    bool // the file is durable, and verified if that was asked for
	committed bool // the file has its final name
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
	w.file = file
	w.verify = o.Verify
	w.segments.checkName = file.CheckName
	return w, nil
}

// NewWriter starts an archive on any stream. Close must be called.
func NewWriter(to io.Writer, o Options) *Writer {
	return newWriter(newOutput("the archive", to), o)
}

func newWriter(out *output, o Options) *Writer {
	o.sizes.segmentBytes = cmp.Or(o.sizes.segmentBytes, defaultSegmentBytes)
	o.sizes.partBytes = cmp.Or(o.sizes.partBytes, defaultPartBytes)
	o.sizes.jobBytes = cmp.Or(o.sizes.jobBytes, o.sizes.partBytes*(defaultJobBytes/defaultPartBytes))
	if o.Level == Best {
		o.sizes.jobBytes = o.sizes.segmentBytes
	}
	out.write(appendHeader(nil, archiveTag, o.Group))
	out.writeOrigin(o.Origin) // here too, for an archive that is never finished
	_ = out.flush()           // so that even an empty archive is recognised; the next flush repeats any error
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings, Threads: o.Threads})
	return &Writer{
		describers: make(chan struct{}, threadCount(o.Threads)),
		sizes:      o.sizes,
		sealAfter:  cmp.Or(o.SealAfter, defaultSealAfter),
		threads:    o.Threads,
		origin:     o.Origin,
		trusted:    math.MaxUint64,
		index:      builder,
		segments:   newSegmentWriter(out, builder, o),
	}
}

// stop drops the open segment, if a failure has left one, and waits for the rest.
func (w *Writer) stop() error {
	if w.open != nil {
		w.open.releaseBatches()
		w.open = nil
	}
	return w.segments.stop()
}
