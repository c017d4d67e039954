package open

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/split/filter"
)

// A storePart says which of a store's archives an input consists of.
type storePart struct {
	whole      *Input
	first, end int
	// scanned is the index of several archives or of unfinished ones, once isScanned is set. It stays nil if none could be made.
	scanned   *archive.ScannedIndex
	isScanned bool
}

// Parts returns an input for each of a store's archives that may bear on a selection, in order.
// Those from the first unfinished one on are one part. Any other input is its own only part.
func (in *Input) Parts(selection filter.Selection) (parts []*Input) {
	if in.store == nil {
		return []*Input{in}
	}
	for _, a := range in.store.Archives(selection) {
		if !a.Unfinished {
			part := &storePart{whole: in, first: a.Position, end: a.Position + 1}
			parts = append(parts, &Input{name: a.Path, info: virtualInfo{a.Path, a.Size, 0}, hasInfo: true, part: part})
			continue
		}
		if in.unfinished == nil {
			in.unfinished = in.slice(a.Position, in.store.Len())
		}
		return append(parts, in.unfinished)
	}
	return parts
}

// Through returns the part that reaches from this part of a store to the end of a later one.
func (in *Input) Through(last *Input) *Input {
	return in.part.whole.slice(in.part.first, last.part.end)
}

func (in *Input) slice(first, end int) *Input {
	part := Store(in.name, in.store.Slice(first, end))
	part.part = &storePart{whole: in, first: first, end: end}
	return part
}

// scanIndex indexes a part that is not one sealed archive. It returns nil if a scan of the
// whole store would take little longer, or must be made to report some fault.
func (in *Input) scanIndex(ctx context.Context, threads int) (*Indexed, error) {
	part := in.part
	if !part.isScanned && in.store.Size() <= part.whole.store.Size()/2 {
		part.scanned, part.isScanned = in.scan(ctx, threads), true
	}
	if part.scanned == nil {
		return nil, nil
	}
	ix, err := part.scanned.Open()
	if err != nil {
		return nil, err
	}
	return &Indexed{Index: ix}, nil
}

func (in *Input) scan(ctx context.Context, threads int) *archive.ScannedIndex {
	listener := &noteRelay{to: ctx}
	ctx = notice.With(ctx, listener)
	capture, err := Read(ctx, []*Input{in}, Options{Threads: threads})
	if err != nil {
		return nil
	}
	scanned, err := archive.Scan(ctx, in.name, capture, threads)
	if errors.Join(err, capture.Close()) != nil || listener.warned.Load() {
		return nil
	}
	scanned.Origin = capture.Origin()
	return scanned
}

// A noteRelay is a notice.Listener that passes notes on, and only records that there was a warning.
type noteRelay struct {
	to     context.Context
	warned atomic.Bool
}

func (r *noteRelay) Note(message string) { notice.Note(r.to, message) }
func (r *noteRelay) Warning(string)      { r.warned.Store(true) }
