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

// What a lean source holds if it reads an archive, or a capture through its sidecar.
const (
	archiveMemory = 14 << 20
	excerptMemory = 2 << 20
)

// A member is one input that is being read.
type member struct {
	pcapio.Source
	input   *Input
	history *history
	stream  bool
	memory  int

	archive            bool
	group, compression string
	// narrowed is the selection that is left to apply, if an index has done its part.
	narrowed *filter.Selection

	// origin is nil unless the input is an archive, and losses unless it is salvaged.
	origin func() archive.Origin
	losses func() []archive.Loss
	holes  uint64
}

// Stream and Memory tell a merge what it may do with the member.
func (m *member) Stream() bool { return m.stream }
func (m *member) Memory() int  { return m.memory }

// open begins to read the input. The allowance is nil unless it is merged.
func (in *Input) open(ctx context.Context, o *Options, allowance *repair.Allowance, h *history) (*member, error) {
	q := archive.Query{Read: o.Read, Selection: o.Selection, Tunnel: o.Tunnel, Threads: o.Threads, IndexDir: o.IndexDir}
	q.Merged = o.Fragments // a merge needs them all
	if allowance != nil {
		q.Merged, q.Lean, q.Read.BatchBytes = true, allowance.Lean, cmp.Or(o.Read.BatchBytes, allowance.BatchBytes)
	}
	m := &member{input: in, history: h}
	if in.store != nil {
		m.openStore(q, o.Salvage)
	} else if err := m.openFile(ctx, o, q); err != nil {
		return nil, err
	}
	if m.archive {
		m.Source = &storedTimes{Source: m.Source, name: in.spelledName(), history: h, salvage: o.Salvage}
	}
	if shift := o.Shift + in.Shift; shift != 0 {
		m.Source = repair.Shift(m.Source, in.spelledName(), shift)
		h.inherit(archive.FromEdits)
	}
	if m.compression != "" {
		h.markCostly()
	}
	return m, nil
}

func (m *member) openFile(ctx context.Context, o *Options, q archive.Query) error {
	raw, err := m.input.raw(!o.Selection.IsEmpty(), o.IndexDir)
	if err != nil {
		return err
	}
	m.stream = raw.ReaderAt() == nil
	m.archive, err = archive.Is(ctx, raw)
	switch {
	case err != nil:
		raw.Close()
	case m.archive && o.Salvage:
		err = m.salvageArchive(ctx, raw)
	case m.archive:
		err = m.openArchive(ctx, raw, q)
	default:
		err = m.openCapture(ctx, raw, q, o.Salvage)
	}
	return err
}

func (m *member) openArchive(ctx context.Context, raw *pcapio.Input, q archive.Query) error {
	capture, err := archive.OpenArchive(ctx, raw, q)
	if err != nil {
		return err
	}
	m.Source, m.group, m.origin, m.memory = capture, capture.Group, capture.Origin, archiveMemory
	if capture.Narrowed() {
		m.narrowed = &capture.Selection
	}
	return nil
}

func (m *member) salvageArchive(ctx context.Context, raw *pcapio.Input) error {
	salvager, err := archive.Salvage(ctx, raw)
	if err != nil {
		return err
	}
	m.Source, m.group, m.memory = salvager, salvager.Group, 3*archiveMemory
	m.losses, m.origin = salvager.Losses, salvager.Origin
	return nil
}

func (m *member) openCapture(ctx context.Context, raw *pcapio.Input, q archive.Query, salvage bool) error {
	if excerpt := archive.OpenNarrowed(ctx, raw, q); excerpt != nil {
		m.Source, m.narrowed, m.memory = excerpt, &excerpt.Selection, excerptMemory
		return nil
	}
	reading := pcapio.Reading{ReadOptions: q.Read, Lean: q.Lean}
	if salvage {
		reading.Salvage = m.warnOfHole
	}
	reader, err := pcapio.Read(ctx, raw, reading)
	if err != nil {
		return err
	}
	m.Source, m.compression, m.memory = reader, reader.Compression(), reader.Memory()
	return nil
}

func (m *member) Next(ctx context.Context, batch *pcapio.Batch) error {
	err := m.Source.Next(ctx, batch)
	if errors.Is(err, io.EOF) && m.losses != nil {
		for _, loss := range m.losses() {
			m.warnOfHole(ctx, pcapio.Hole{Start: loss.Offset, End: loss.Offset + loss.Length, Cause: describe(loss)})
		}
		m.losses = nil
	}
	if err != nil && !errors.Is(err, pcapio.ErrPaused) && m.origin != nil && m.losses == nil {
		m.history.inherit(m.origin())
	}
	return err
}

func describe(loss archive.Loss) string {
	switch {
	case loss.Unbounded:
		return "the archive's end is missing"
	case loss.Surplus:
		return "other data follows the end of the archive"
	}
	return "the archive lost " + units.Counted(loss.Packets, "packet") + " there"
}

func (m *member) warnOfHole(ctx context.Context, hole pcapio.Hole) {
	m.holes++
	m.history.noteHoles(m.input, m.holes)
	notice.Warn(ctx, fmt.Sprintf("%s has a hole from byte %d to byte %d, which was skipped: %s", m.input.spelledName(), hole.Start, hole.End, hole.Cause))
}
