package archive

import (
	"context"
	"fmt"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// A Query says what a split will ask of an input.
type Query struct {
	Read      pcapio.ReadOptions
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Merged says that the input goes through pcapio.Merge before the selection.
	Merged bool
	// Threads is how many cores decompress an archive; 0 means all.
	Threads int
}

// A Capture is an opened input. With an index it yields only some of the
// packets, among them all that the query selects, in their original order and
// with their original numbers.
type Capture struct {
	pcapio.Source
	// Selection is the one to split by, in place of the query's.
	Selection filter.Selection
	// Warning says why an index that exists is not in use.
	Warning error

	Archive bool
	// Group is the text of an archive's default group, if it has one.
	Group string
	// Compression is that of an input other than an archive, as pcapio names it.
	Compression string

	stream bool
	// narrowed says that an index is in use.
	narrowed bool
}

// Stream reports whether the input is something other than a regular file.
func (c *Capture) Stream() bool { return c.stream }

// Open opens an archive, a capture with a sidecar, or any other capture. It owns
// the input, and closes it on failure too.
func Open(ctx context.Context, in *pcapio.Input, q Query) (*Capture, error) {
	archive, err := isArchive(ctx, in)
	c := &Capture{Selection: q.Selection, Archive: archive, stream: in.File() == nil}
	switch {
	case err != nil:
	case archive:
		err = c.openArchive(ctx, in, q)
	default:
		err = c.openPlain(ctx, in, q)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return c, nil
}

// isArchive goes by either half of the signature, so that an archive whose
// start is damaged does not pass for a plain zstd file, with its packets out of order.
func isArchive(ctx context.Context, in *pcapio.Input) (bool, error) {
	start, err := in.Peek(ctx, bodyAt)
	if len(start) < bodyAt {
		return len(start) >= len(magic) && string(start[:len(magic)]) == magic, err
	}
	if tag(start[tagAt:]) == sidecarTag {
		return false, &pcapio.NotCaptureError{Name: in.Name(), What: "the index of a capture", Remedy: "name the capture itself"}
	}
	return string(start[:len(magic)]) == magic || tag(start[tagAt:]) == archiveTag, nil
}

// openHeader reads an archive's header, but waits no longer than ctx allows.
func openHeader(ctx context.Context, in *pcapio.Input) (*medium, header, error) {
	start, err := in.Peek(ctx, tagAt)
	if err == nil && in.File() == nil {
		_, err = in.Peek(ctx, envelopeSize(start))
	}
	if err != nil {
		return nil, header{}, err
	}
	m := newMedium(in)
	h, err := readHeader(m, archiveTag)
	return m, h, err
}

func (c *Capture) openArchive(ctx context.Context, in *pcapio.Input, q Query) error {
	m, h, err := openHeader(ctx, in)
	if err != nil {
		return err
	}
	c.Group = h.group
	unpacker := newUnpacker(m, q.Threads)
	if in.File() != nil && !q.Selection.IsEmpty() {
		ix, err := archiveIndex(m)
		if plan := c.narrow(ix, err, q); plan != nil {
			s := newSource(in, &picker{unpacker: unpacker, chunks: plan.Chunks, packets: ix.Packets()}, q.Read)
			c.Source, s.packets = s, ix.Packets()
			return nil
		}
	}
	c.Source = newSource(in, &scanner{unpacker: unpacker, offset: h.size}, q.Read)
	return nil
}

func (c *Capture) openPlain(ctx context.Context, in *pcapio.Input, q Query) error {
	if !q.Selection.IsEmpty() {
		ix, err := sidecarIndex(ctx, in)
		if ix != nil {
			defer ix.Close()
		}
		if plan := c.narrow(ix, err, q); plan != nil {
			s := newSource(in, newExcerpter(in, plan.Chunks, ix), q.Read)
			c.Source, s.packets = s, ix.Packets()
			return nil
		}
	}
	reader, err := pcapio.NewReader(ctx, in, q.Read)
	if err != nil {
		return err
	}
	c.Source, c.Compression = reader, reader.Compression()
	return nil
}

// narrow takes the result of opening an index. It returns nil if the input is to
// be scanned, as it is when the index cannot be trusted.
func (c *Capture) narrow(ix *Index, err error, q Query) (plan *index.Plan) {
	if ix != nil {
		if plan, err = ix.Narrow(index.Query{Selection: q.Selection, Tunnel: q.Tunnel, Merged: q.Merged}); err != nil {
			err = unusable(err)
		}
	}
	if c.Warning = err; plan != nil {
		c.Selection, c.narrowed = plan.Selection, true
	}
	return plan
}

func unusable(cause error) error { return fmt.Errorf("the index is not used: %w", cause) }
