package query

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

// assignIDs gives the selected sessions the IDs that a scan would give them.
func (j *join) assignIDs(ctx context.Context) error {
	j.byID = make([]session.Row, j.numbers.Len())
	for i := range j.byID {
		j.byID[i] = session.Row(i)
	}
	slices.SortFunc(j.byID, func(a, b session.Row) int {
		x, y := j.sessions.At(a), j.sessions.At(b)
		return cmp.Or(cmp.Compare(x.stretch, y.stretch), x.start.compare(y.start))
	})
	if j.selection.IsEmpty() || j.source.lacksIDs() || len(j.byID) == 0 {
		for id, number := range j.byID {
			j.sessions.At(number).ID = uint64(id)
		}
		return nil
	}
	// Every session that begins before the last selected one takes an ID.
	last := j.sessions.At(j.byID[len(j.byID)-1])
	all, err := j.numberAll(ctx, j.stretches[:last.stretch+1])
	if err != nil {
		return err
	}
	for _, number := range j.byID {
		s := j.sessions.At(number)
		id, _ := all.Number(&s.Flow)
		s.ID = uint64(id)
	}
	return nil
}

// A sessionStart is where one part has the first packet of a session.
type sessionStart struct {
	place
	flow dissect.Flow
}

// numberAll numbers all sessions of some stretches, selected or not.
func (j *join) numberAll(ctx context.Context, stretches [][]joinedPart) (*session.Numberer, error) {
	readers, ctx := errgroup.WithContext(ctx)
	parts := j.readStarts(ctx, readers, stretches)
	all := new(session.Numberer)
	for _, stretch := range stretches {
		// The new sessions of overlapping parts must be sorted before they are numbered.
		var unsorted []sessionStart
		for range stretch {
			batches, more := <-parts
			if !more {
				return nil, readers.Wait()
			}
			for batch := range batches {
				for i := range batch {
					if len(stretch) == 1 {
						all.Number(&batch[i].flow)
					} else if _, known := all.Find(&batch[i].flow); !known {
						unsorted = append(unsorted, batch[i])
					}
				}
			}
		}
		slices.SortFunc(unsorted, func(a, b sessionStart) int { return a.compare(b.place) })
		for i := range unsorted {
			all.Number(&unsorted[i].flow)
		}
	}
	return all, readers.Wait()
}

// readStarts reads the sessions of several parts at once, a little ahead of their use.
// It sends a channel of batches for each part in turn. If a reader fails, the channels end early.
func (j *join) readStarts(ctx context.Context, readers *errgroup.Group, stretches [][]joinedPart) <-chan chan []sessionStart {
	const maxPartsAhead, batchesAhead = 8, 8
	parts := make(chan chan []sessionStart, min(j.source.workers(), maxPartsAhead))
	readers.Go(func() error {
		defer close(parts)
		for _, stretch := range stretches {
			for i := range stretch {
				batches := make(chan []sessionStart, batchesAhead)
				if err := send(ctx, parts, batches); err != nil {
					return err
				}
				readers.Go(func() error {
					defer close(batches)
					return j.source.withIndex(ctx, stretch[i].Input, func(ix *archive.Index) error {
						return sendStarts(ctx, ix, stretch, &stretch[i], batches)
					})
				})
			}
		}
		return nil
	})
	return parts
}

func sendStarts(ctx context.Context, ix *archive.Index, stretch []joinedPart, part *joinedPart, batches chan<- []sessionStart) error {
	const batchSize = 400
	var batch []sessionStart
	var sendErr error
	err := ix.Starts(func(s *index.Start) bool {
		if len(batch) == batchSize {
			sendErr = send(ctx, batches, batch)
			batch = nil
		}
		if batch == nil {
			batch = make([]sessionStart, 0, batchSize)
		}
		batch = append(batch, sessionStart{placeOf(stretch, part, s.ID, s.First), s.Flow})
		return sendErr == nil
	})
	if err != nil || sendErr != nil {
		return cmp.Or(err, sendErr)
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
