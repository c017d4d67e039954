package open

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// An Indexed is an input's index, with the input that it lies in or belongs to.
type Indexed struct {
	*archive.Index
	// raw is nil for an index in memory.
	raw *pcapio.Input
}

// UsesIndexes reports whether the inputs' indexes, if they have any, describe the sessions that Read would yield.
func (o *Options) UsesIndexes(inputs ...*Input) bool {
	lacksIndex := func(in *Input) bool { return in.Live() || in.at == nil && !in.HasPath() }
	return !o.changes(inputs...) && o.Tunnel == dissect.TunnelDefault && !slices.ContainsFunc(inputs, lacksIndex)
}

// Index returns an input's index if it describes the packets that Read would
// yield, and otherwise nil. An error says why one that exists cannot be used; the
// input may still be read.
func Index(ctx context.Context, in *Input, o Options) (*Indexed, error) {
	if !o.UsesIndexes(in) {
		return nil, nil
	}
	if in.part != nil && in.store != nil {
		return in.scanIndex(ctx, o.Threads)
	}
	raw, err := in.raw(true, o.IndexDir)
	if err != nil {
		return nil, nil // reading the packets will say why
	}
	ix, err := archive.OpenIndexIn(ctx, raw, o.IndexDir)
	if ix == nil {
		raw.Close()
		return nil, err
	}
	return &Indexed{ix, raw}, nil
}

// Close frees the index and the input.
func (ix *Indexed) Close() error {
	if ix.raw == nil {
		return nil
	}
	return errors.Join(ix.Index.Close(), ix.raw.Close())
}
