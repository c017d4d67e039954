package archive

import (
	"context"
	"fmt"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// A Query says what a split will ask of an input.
type Query struct {
	Read      pcapio.ReadOptions
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Merged says that the input goes through pcapio.Merge before the selection.
	Merged bool
	// Continued says that the input is a stretch of a longer capture, as an archive of a store is.
	Continued bool
	// Threads is how many cores decompress an archive; 0 means all.
	Threads int
	// IndexDir is a directory in which to look for sidecars, besides that of the capture.
	IndexDir string
	// Lean gives up reading ahead, to hold one segment in memory and not four.
	// Merged implies it.
	Lean bool
}

// A Capture is an opened input. With an index it yields only some of the
// packets, among them all that the query selects, in their original order and
// with their original numbers.
type Capture struct {
	pcapio.Source
	// Selection is the one to split by, in place of the query's.
	Selection filter.Selection
	// Warning says why an index that exists is not in use. It has been
	// given as a notice.Note.
	Warning error

	Archive bool
	// Group is the text of an archive's default group, if it has one.
	Group string
	// Compression is that of an input other than an archive, as pcapio names it.
	Compression string

	origin originSeen

	// narrowed says that an index is in use.
	narrowed bool
}

// Narrowed reports whether an index is in use, so that packets are left out.
func (c *Capture) Narrowed() bool { return c.narrowed }

// Origin says how an archive differs from the capture that was taken. It is
// whole once the capture has been read to its end.
func (c *Capture) Origin() Origin { return c.origin.get() }

// Open opens an archive, a capture with a sidecar, or any other capture. It owns
// the input, and closes it on failure too.
func Open(ctx context.Context, in *pcapio.Input, q Query) (*Capture, error) {
	archive, err := Is(ctx, in)
	switch {
	case err != nil:
		in.Close()
		return nil, err
	case archive:
		return OpenArchive(ctx, in, q)
	}
	c := &Capture{Selection: q.Selection}
	c.narrowBySidecar(ctx, in, q)
	if c.narrowed {
		return c, nil
	}
	reader, err := pcapio.NewReader(ctx, in, q.Read)
	if err != nil {
		return nil, err
	}
	c.Source = reader
	c.Compression = reader.Compression()
	return c, nil
}

// Is reports whether an input is an archive, and leaves it unread. It goes by
// either half of the signature, so that an archive whose start is damaged does
// not pass for a plain zstd file, with its packets out of order.
func Is(ctx context.Context, in *pcapio.Input) (bool, error) {
	start, err := in.Peek(ctx, bodyAt)
	if len(start) < bodyAt {
		return len(start) >= len(magic) && string(start[:len(magic)]) == magic, err
	}
	if tag(start[tagAt:]) == sidecarTag {
		return false, &pcapio.NotCaptureError{Name: in.Name(), What: "the index of a capture", Remedy: "name the capture itself"}
	}
	return string(start[:len(magic)]) == magic || tag(start[tagAt:]) == archiveTag, nil
}

// startBytes is what a peek at a file reads anyway. It mostly has the header and
// the first segment's blocks.
const startBytes = 4 << 10

// openHeader reads an archive's header, but waits no longer than ctx allows.
func openHeader(ctx context.Context, in *pcapio.Input) (*randomReader, header, error) {
	s := newRandomReader(in)
	start, err := in.Peek(ctx, tagAt)
	switch {
	case err != nil:
	case s.stream != nil:
		_, err = in.Peek(ctx, envelopeSize(start))
	default:
		start, err = in.Peek(ctx, int(min(startBytes, s.size)))
		s.keepStart(start)
	}
	if err != nil {
		return nil, header{}, err
	}
	h, err := readHeader(s, archiveTag)
	return s, h, err
}

// OpenArchive opens an input that Is an archive. It owns the input, and closes
// it on failure too.
func OpenArchive(ctx context.Context, in *pcapio.Input, q Query) (*Capture, error) {
	s, h, err := openHeader(ctx, in)
	if err != nil {
		in.Close()
		return nil, err
	}
	c := &Capture{Selection: q.Selection, Archive: true, Group: h.group}
	unpacker := newUnpacker(s, q.Threads)
	if s.stream == nil && !q.Selection.IsEmpty() {
		ix, err := archiveIndex(ctx, s)
		if plan := c.narrow(ctx, ix, err, q); plan != nil {
			narrowed := newSource(in, &partLoader{unpacker: unpacker, chunks: plan.Chunks, packets: ix.Packets()}, q)
			c.Source = narrowed
			narrowed.packets = ix.Packets()
			c.origin.bits.Store(uint64(ix.Origin))
			return c, nil
		}
	}
	c.Source = newSource(in, &scanner{unpacker: unpacker, offset: h.size, origin: &c.origin, live: newLiveEnd(ctx, in)}, q)
	return c, nil
}

// OpenNarrowed opens a plain capture through its sidecar, and then owns the
// input. It returns nil, and leaves the input open and unread, if there is no
// sidecar or a scan does as well.
func OpenNarrowed(ctx context.Context, in *pcapio.Input, q Query) *Capture {
	var c Capture // on the stack, since most inputs have no sidecar
	c.narrowBySidecar(ctx, in, q)
	if !c.narrowed {
		return nil
	}
	return &Capture{Source: c.Source, Selection: c.Selection, narrowed: true}
}

func (c *Capture) narrowBySidecar(ctx context.Context, in *pcapio.Input, q Query) {
	if q.Selection.IsEmpty() {
		return
	}
	ix, err := sidecarIndex(ctx, in, q.IndexDir)
	if ix != nil {
		defer ix.Close()
	}
	if plan := c.narrow(ctx, ix, err, q); plan != nil {
		narrowed := newSource(in, newChunkLoader(in, plan.Chunks, ix), q)
		c.Source = narrowed
		narrowed.packets = ix.Packets()
	}
}

// narrow takes the result of opening an index. It returns nil if the input is to
// be scanned, as it is when the index cannot be trusted.
func (c *Capture) narrow(ctx context.Context, ix *Index, err error, q Query) (plan *index.Plan) {
	if ix != nil {
		if plan, err = ix.Narrow(index.Query{Selection: q.Selection, Tunnel: q.Tunnel, Merged: q.Merged, Continued: q.Continued}); err != nil {
			err = unusable(err)
		}
	}
	c.Warning = err
	if err != nil && ctx.Err() == nil {
		notice.Note(ctx, err.Error())
	}
	if plan != nil {
		c.Selection, c.narrowed = plan.Selection, true
	}
	return plan
}

func unusable(cause error) error { return fmt.Errorf("the index is not used: %w", cause) }
