package open

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/repair"
	"github.com/capsplit/capsplit/split/filter"
)

// The memory that a reader holds without reading ahead: of an archive, and of a capture through its sidecar.
const (
	archiveMemory = 14 << 20
	excerptMemory = 2 << 20
)

// An inputReader is one input that is being read.
type inputReader struct {
	pcapio.Source
	input    *Input
	observed *observations
	stream   bool
	memory   int

	archive            bool
	group, compression string
	// narrowed is the selection that is left to apply, if an index has done its part.
	narrowed *filter.Selection

	// origin is nil unless the input is an archive, and losses unless it is salvaged.
	origin func() archive.Origin
	losses func() []archive.Loss
	holes  uint64
}

// Stream and Memory tell a merge what it may do with the reader.
func (r *inputReader) Stream() bool { return r.stream }
func (r *inputReader) Memory() int  { return r.memory }

// open begins to read the input. The allowance is nil unless it is merged with others.
func (in *Input) open(ctx context.Context, o *Options, allowance *repair.Allowance, observed *observations) (*inputReader, error) {
	q := archive.Query{Read: o.Read, Selection: o.Selection, Tunnel: o.Tunnel, Threads: o.Threads, IndexDir: o.IndexDir, Continued: o.Continued}
	if allowance != nil {
		q.Merged = true
		q.Lean = allowance.Lean
		q.Read.BatchBytes = cmp.Or(o.Read.BatchBytes, allowance.BatchBytes)
	}
	r := &inputReader{input: in, observed: observed}
	if in.store != nil {
		r.openStore(q, o.Salvage)
	} else if err := r.openFile(ctx, o, q); err != nil {
		return nil, err
	}
	if r.archive {
		r.Source = &nanosecondCheck{Source: r.Source, name: in.displayName(), observed: observed, salvage: o.Salvage}
	}
	if in.Tap != nil {
		r.Source = in.Tap(r.Source)
	}
	if shift := o.Shift + in.Shift; shift != 0 {
		r.Source = repair.Shift(r.Source, in.displayName(), shift)
		observed.inherit(archive.FromEdits)
	}
	if r.compression != "" {
		observed.noteCompressed()
	}
	return r, nil
}

func (r *inputReader) openFile(ctx context.Context, o *Options, q archive.Query) error {
	raw, err := r.input.raw(!o.Selection.IsEmpty(), o.IndexDir)
	if err != nil {
		return err
	}
	r.stream = raw.ReaderAt() == nil
	r.archive, err = archive.Is(ctx, raw)
	switch {
	case err != nil:
		raw.Close()
	case r.archive && o.Salvage:
		err = r.salvageArchive(ctx, raw)
	case r.archive:
		err = r.openArchive(ctx, raw, q)
	default:
		err = r.openCapture(ctx, raw, q, o.Salvage)
	}
	return err
}

func (r *inputReader) openArchive(ctx context.Context, raw *pcapio.Input, q archive.Query) error {
	capture, err := archive.OpenArchive(ctx, raw, q)
	if err != nil {
		return err
	}
	r.Source = capture
	r.group = capture.Group
	r.origin = capture.Origin
	r.memory = archiveMemory
	if capture.Narrowed() {
		r.narrowed = &capture.Selection
	}
	return nil
}

func (r *inputReader) salvageArchive(ctx context.Context, raw *pcapio.Input) error {
	salvager, err := archive.Salvage(ctx, raw)
	if err != nil {
		return err
	}
	r.Source = salvager
	r.group = salvager.Group
	r.memory = 3 * archiveMemory
	r.losses, r.origin = salvager.Losses, salvager.Origin
	return nil
}

func (r *inputReader) openCapture(ctx context.Context, raw *pcapio.Input, q archive.Query, salvage bool) error {
	if excerpt := archive.OpenNarrowed(ctx, raw, q); excerpt != nil {
		r.Source = excerpt
		r.narrowed = &excerpt.Selection
		r.memory = excerptMemory
		return nil
	}
	reading := pcapio.ExtendedOptions{ReadOptions: q.Read, Lean: q.Lean}
	if salvage {
		reading.OnHole = r.warnOfHole
	}
	reader, err := pcapio.NewExtendedReader(ctx, raw, reading)
	if err != nil {
		return err
	}
	r.Source = reader
	r.compression = reader.Compression()
	r.memory = reader.Memory()
	return nil
}

func (r *inputReader) Next(ctx context.Context, batch *pcapio.Batch) error {
	err := r.Source.Next(ctx, batch)
	if errors.Is(err, io.EOF) && r.losses != nil {
		for _, loss := range r.losses() {
			r.warnOfHole(ctx, pcapio.Hole{Start: loss.Offset, End: loss.Offset + loss.Length, Cause: describeLoss(loss)})
		}
		r.losses = nil
	}
	if err != nil && !errors.Is(err, pcapio.ErrPaused) && r.origin != nil && r.losses == nil {
		r.observed.inherit(r.origin())
	}
	return err
}

func describeLoss(loss archive.Loss) string {
	switch {
	case loss.Unbounded:
		return "the archive's end is missing"
	case loss.Surplus:
		return "other data follows the end of the archive"
	}
	return "the archive lost " + units.Counted(loss.Packets, "packet") + " there"
}

func (r *inputReader) warnOfHole(ctx context.Context, hole pcapio.Hole) {
	r.holes++
	r.observed.noteHoles(r.input, r.holes)
	notice.Warn(ctx, fmt.Sprintf("%s has a hole from byte %d to byte %d, which was skipped: %s", r.input.displayName(), hole.Start, hole.End, hole.Cause))
}
