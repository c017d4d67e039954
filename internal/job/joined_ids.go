package job

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// number gives the selected sessions their IDs in the merged capture, and returns them in that order.
func (j *join) number(ctx context.Context) (order []session.Row, err error) {
	order = make([]session.Row, j.selected.Len())
	for i := range order {
		order[i] = session.Row(i)
	}
	slices.SortFunc(order, func(a, b session.Row) int {
		x, y := j.sessions.At(a), j.sessions.At(b)
		return cmp.Or(cmp.Compare(x.stretch, y.stretch), x.start.compare(y.start))
	})
	if j.selection.IsEmpty() || len(order) == 0 {
		for id, number := range order {
			j.sessions.At(number).ID = uint64(id)
		}
		return order, nil
	}
	// Every session that begins before the last selected one takes an ID.
	all, err := j.numberAll(ctx, j.stretches[:j.sessions.At(order[len(order)-1]).stretch+1])
	if err != nil {
		return nil, err
	}
	for _, number := range order {
		s := j.sessions.At(number)
		id, _ := all.Number(&s.Flow)
		s.ID = uint64(id)
	}
	return order, nil
}

// A startingFlow is a session of one input.
type startingFlow struct {
	start
	flow dissect.Flow
}

// numberAll numbers the sessions of the first stretches.
func (j *join) numberAll(ctx context.Context, stretches [][]joinedInput) (*session.Numberer, error) {
	readers, reading := errgroup.WithContext(ctx)
	inputs := j.readStarts(reading, readers, stretches)
	all := new(session.Numberer)
	for _, stretch := range stretches {
		var fresh []startingFlow
		for range stretch {
			batches, more := <-inputs
			if !more {
				return nil, readers.Wait()
			}
			for batch := range batches {
				for i := range batch {
					if len(stretch) == 1 {
						all.Number(&batch[i].flow)
					} else if _, known := all.Find(&batch[i].flow); !known {
						fresh = append(fresh, batch[i])
					}
				}
			}
		}
		slices.SortFunc(fresh, func(a, b startingFlow) int { return a.compare(b.start) })
		for i := range fresh {
			all.Number(&fresh[i].flow)
		}
	}
	return all, readers.Wait()
}

// readStarts reads the sessions of several inputs at once, a little ahead of their
// use. It gives a channel of batches for each input in turn. If a reader fails, the channels end early.
func (j *join) readStarts(ctx context.Context, readers *errgroup.Group, stretches [][]joinedInput) <-chan chan []startingFlow {
	const maxInputsAhead, batchesAhead = 8, 8
	inputs := make(chan chan []startingFlow, min(j.threads(), maxInputsAhead))
	readers.Go(func() error {
		defer close(inputs)
		for _, stretch := range stretches {
			for _, in := range stretch {
				batches := make(chan []startingFlow, batchesAhead)
				if err := send(ctx, inputs, batches); err != nil {
					return err
				}
				readers.Go(func() error {
					defer close(batches)
					return j.withIndex(ctx, in.position, func(ix *archive.Index) error { return sendStarts(ctx, ix, stretch, in.position, batches) })
				})
			}
		}
		return nil
	})
	return inputs
}

func sendStarts(ctx context.Context, ix *archive.Index, stretch []joinedInput, position int, batches chan<- []startingFlow) error {
	const batchSize = 400
	var batch []startingFlow
	var stopped error
	err := ix.Starts(func(s *index.Start) bool {
		if len(batch) == batchSize {
			stopped, batch = send(ctx, batches, batch), nil
		}
		batch = append(slices.Grow(batch, batchSize-len(batch)), startingFlow{startOf(stretch, position, s.ID, s.First), s.Flow})
		return stopped == nil
	})
	if err = cmp.Or(err, stopped); err != nil {
		return err
	}
	return send(ctx, batches, batch)
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
