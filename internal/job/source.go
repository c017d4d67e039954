package job

import (
	"context"
	"sync"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// A source is a task's packets, with the selection that is left to apply after
// an index has done its part.
type source struct {
	pcapio.Source
	selection filter.Selection
	group     string
}

// open begins to read a task's inputs, taking streams from spools if there are any.
func (r *runner) open(ctx context.Context, t *task, spools spools) (*source, error) {
	query := archive.Query{Read: r.Input.Read, Tunnel: r.Buckets.Tunnel, Threads: r.Tuning.Threads}
	if len(t.inputs) == 1 {
		query.Selection = r.Selection
		capture, err := spools.open(ctx, t.inputs[0], query)
		if err != nil {
			return nil, err
		}
		if capture.Warning != nil {
			r.observer.Note(capture.Warning.Error())
		}
		return &source{capture, capture.Selection, capture.Group}, nil
	}
	// A merge numbers only the packets that it is given.
	if t.group != nil && t.group.Name() != "packets" {
		query.Selection, query.Merged = r.Selection, true
	}
	var openers []func(context.Context) (pcapio.Source, error)
	for _, in := range t.inputs {
		var warned sync.Once
		openers = append(openers, func(ctx context.Context) (pcapio.Source, error) {
			capture, err := spools.open(ctx, in, query)
			if err != nil {
				return nil, err
			}
			if capture.Warning != nil {
				warned.Do(func() { r.observer.Note(capture.Warning.Error()) })
			}
			return capture, nil
		})
	}
	merged, err := pcapio.Merge(ctx, openers)
	if err != nil {
		return nil, err
	}
	return &source{Source: merged, selection: r.Selection}, nil
}
