// Package index keeps the session table of a capture, and finds what a selection needs.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package index

import (
	"io"
	"iter"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/index"
)

// A Root locates an index in its file. The owner stores it under a checksum.
type Root = index.Root

// A Histogram is traffic over time, in bins of equal width. The width is the
// least power of two, in milliseconds, that needs at most 256 bins.
type Histogram = index.Histogram

// An Index reads a stored index, a page at a time as it needs them. Damage gives
// a *pcapio.DamageError, and after any error it gives that error again.
type Index index.Index

// Packets returns the number of packets.
func (ix *Index) Packets() uint64 { return (*index.Index)(ix).Packets() }

// Summary returns what is stored about the whole capture.
func (ix *Index) Summary() (*Summary, error) { return (*index.Index)(ix).Summary() }

// Sessions yields the sessions that a selection keeps at the default tunnel
// depth, in order of ID. It reports false if the selection may keep only some of
// a session's packets, so that the packets must be read.
func (ix *Index) Sessions(selection *filter.Selection) (rows iter.Seq2[Session, error], whole bool) {
	return (*index.Index)(ix).Sessions(selection)
}

// Narrow returns the plan for a query, or nil if a scan does as well.
func (ix *Index) Narrow(q Query) (*Plan, error) {
	plan, err := (*index.Index)(ix).Narrow(index.Query{Selection: q.Selection, Tunnel: q.Tunnel, Merged: q.Merged})
	if plan == nil {
		return nil, err
	}
	chunks := make([]Chunk, len(plan.Chunks))
	for i, c := range plan.Chunks {
		chunks[i] = Chunk{Offset: c.Offset, Length: c.Length, Part: c.Part, FirstPacket: c.FirstPacket}
	}
	return &Plan{chunks, plan.Selection}, err
}

// A Plan says what to read of a capture so that a split gives what it would give
// from the whole.
type Plan struct {
	// Chunks is in capture order, and has every block that is not a packet.
	Chunks []Chunk
	// Selection must still be applied to the chunks' packets.
	Selection filter.Selection
}

// A Query is what a split will ask of a capture.
type Query struct {
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Merged says that the capture is merged with others by time before the
	// selection is applied.
	Merged bool
}

// A Session is a row of the session table, or of a manifest of other buckets.
type Session = index.Session

// Traffic counts packets and their lengths on the wire.
type Traffic = index.Traffic

// A Collector is a split.Sink that makes a Session of every bucket, whatever
// the group. It takes under 200 bytes for each. The zero Collector is empty.
type Collector = index.Collector

// A Summary describes a capture as a whole. An index stores one, and the zero
// Summary is a split.Sink that makes the same from a split in which no packet
// has more than one entry.
type Summary = index.Summary

// An Interface is an interface and what was captured on it.
type Interface = index.Interface

// Open reads the root of an index in a file of this name and size.
func Open(name string, file io.ReaderAt, size int64, root Root) (*Index, error) {
	ix, err := index.Open(name, file, size, root)
	return (*Index)(ix), err
}
