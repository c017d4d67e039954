// Package archive stores a capture in one indexed .capz file, and reads it back.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package archive

import (
	"context"

	"github.com/capsplit/capsplit/index" //nolint:staticcheck // one released package names another's types
	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// SidecarSuffix is added to a capture's name to make that of its index.
const SidecarSuffix = archive.SidecarSuffix

// An Index is that of an archive, or the sidecar of a capture.
type Index struct {
	*index.Index
	opened *archive.Index
}

// OpenIndex returns an input's index, or nil if it has none, as a stream or an
// unfinished archive has not. An error says why an index cannot be used; the
// input may still be scanned. The input stays open and unread, and must outlive
// the index.
func OpenIndex(ctx context.Context, in *pcapio.Input) (*Index, error) {
	opened, err := archive.OpenIndexIn(ctx, in, "")
	if opened == nil {
		return nil, err
	}
	return &Index{(*index.Index)(opened.Index), opened}, err
}

// Close frees the index.
func (ix *Index) Close() error {
	if ix.opened == nil {
		return nil
	}
	return ix.opened.Close()
}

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
}

// Stream reports whether the input is something other than a regular file.
func (c *Capture) Stream() bool { return c.stream }

// Open opens an archive, a capture with a sidecar, or any other capture. It owns
// the input, and closes it on failure too.
func Open(ctx context.Context, in *pcapio.Input, q Query) (*Capture, error) {
	c, err := archive.Open(ctx, in, archive.Query{Read: q.Read, Selection: q.Selection, Tunnel: q.Tunnel, Merged: q.Merged, Threads: q.Threads})
	if err != nil {
		return nil, err
	}
	return &Capture{c.Source, c.Selection, c.Warning, c.Archive, c.Group, c.Compression, c.Stream()}, nil
}

// A Loss is a stretch of a damaged archive that gave nothing. Other blocks than
// packets, such as secrets, are lost with it too.
type Loss = archive.Loss

// A Salvager is a pcapio.Source of all intact segments of an archive, wherever
// the damage is. Its packets are numbered without gaps.
type Salvager struct {
	pcapio.Source
	// Group is the archive's default group, if its header is intact.
	Group string

	opened *archive.Salvager
}

// Salvage opens an archive that may be damaged or unfinished. It owns the
// input, and closes it on failure too. If no segment is intact, the source ends
// with an error.
func Salvage(ctx context.Context, in *pcapio.Input) (*Salvager, error) {
	opened, err := archive.Salvage(ctx, in)
	if err != nil {
		return nil, err
	}
	return &Salvager{opened.Source, opened.Group, opened}, nil
}

// Losses says what is missing. Call it once the source has given io.EOF.
func (s *Salvager) Losses() []Loss { return s.opened.Losses() }

// SidecarOptions describe the making of a sidecar. The zero value is the default.
type SidecarOptions struct {
	Read pcapio.ReadOptions
	// NoSecondaryIndex makes the index smaller, and queries slower.
	NoSecondaryIndex bool
	// Threads and Progress are those of split.Options.
	Threads  int
	Progress func(pipeline.Account)

	_ struct{}
}

// WriteSidecar indexes an uncompressed capture, which it only reads, and closes
// the input. It replaces an earlier sidecar, but no other file. If the capture
// is cut off in its last record, the sidecar is written and the error is a
// *pcapio.CutError. After any other error there is no new sidecar.
func WriteSidecar(ctx context.Context, in *pcapio.Input, o SidecarOptions) (pipeline.Account, error) {
	_, account, err := archive.WriteSidecar(ctx, in, archive.SidecarOptions{
		Read: o.Read, NoSecondaryIndex: o.NoSecondaryIndex, Threads: o.Threads, Progress: o.Progress,
	})
	return account, err
}

// A Report counts what Verify found intact.
type Report struct {
	Segments, Packets uint64
}

// Verify checks every byte of an archive, and decompresses every packet. It
// stops with a *pcapio.DamageError at the first fault. It closes the input.
func Verify(ctx context.Context, in *pcapio.Input) (Report, error) {
	report, err := archive.VerifyArchive(ctx, in)
	return Report{report.Segments, report.Packets}, err
}
