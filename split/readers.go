package split

import (
	"context"
	"errors"
	"sync"

	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
)

// findingRecords is the profile's label for reading the source, which is serial.
const findingRecords profile.Stage = "finding records"

// readers take turns to fill a batch from the source, and then prepare their batches in
// parallel. Doing both on one goroutine finds the packets' headers still in that core's cache.
type readers struct {
	prepare func(*batch)
	batches batchPool
	// arrivals carries the batches in capture order, before they are prepared.
	arrivals chan *batch
	// permits holds one value for each batch that may be read ahead of the sequencer.
	permits chan struct{}
	// oversized counts such a batch until it has been through all stages. No other is
	// read meanwhile, since the permits bound only the number of batches.
	oversized sync.WaitGroup
	// goroutines is 0 while the sequencer calls read itself.
	goroutines int
	running    sync.WaitGroup

	// turn guards source and ended.
	turn   sync.Mutex
	source pcapio.Source
	// ended is why the source gives no more.
	ended error
}

// newReaders starts no goroutine, and permits one batch at a time.
func newReaders(source pcapio.Source, threads int, prepare func(*batch)) *readers {
	ahead := threads + 2
	r := &readers{source: source, prepare: prepare, arrivals: make(chan *batch, ahead), permits: make(chan struct{}, ahead)}
	r.permits <- struct{}{}
	return r
}

// permitReadAhead hands out the rest of the permits. It is called at most once.
func (r *readers) permitReadAhead() {
	for range cap(r.permits) - 1 {
		r.permits <- struct{}{}
	}
}

// permitNext returns the permit of a batch that the sequencer has dealt with.
func (r *readers) permitNext(wasOversized bool) {
	if wasOversized {
		r.oversized.Done()
	}
	r.permits <- struct{}{}
}

// start adds goroutines until there are so many.
func (r *readers) start(ctx context.Context, goroutines int) {
	for ; r.goroutines < goroutines; r.goroutines++ {
		r.running.Go(func() {
			for more := true; more; {
				more = r.read(ctx)
			}
		})
	}
}

// read fills and prepares a batch, unless the source has ended.
func (r *readers) read(ctx context.Context) (more bool) {
	<-r.permits
	b := r.batches.get()
	b.warm()
	profile.Enter(findingRecords)
	more = r.fill(ctx, b)
	profile.Enter(profile.Spread)
	if !more {
		r.batches.put(b)
		r.permits <- struct{}{}
		return false
	}
	b.prepared <- pcapio.Guard(infallible(func() { r.prepare(b) }))
	return true
}

// fill takes a turn at the source, and queues the batch in arrivals.
func (r *readers) fill(ctx context.Context, b *batch) (more bool) {
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.ended != nil {
		return false
	}
	r.oversized.Wait()
	err := r.source.Next(ctx, &b.Batch.Batch)
	b.paused = errors.Is(err, pcapio.ErrPaused)
	if err != nil && !b.paused {
		r.ended = err
		close(r.arrivals)
		return false
	}
	b.oversized = b.hasOversizedRecord()
	if b.oversized {
		r.oversized.Add(1)
	}
	r.arrivals <- b
	return true
}

// drain discards the batches that were read ahead, and waits for the goroutines to end.
// The context that they read with must have been cancelled.
func (r *readers) drain(cancelled context.Context, fail func(error)) {
	if r.goroutines == 0 && r.ended == nil {
		r.ended = cancelled.Err()
		close(r.arrivals)
	}
	for b := range r.arrivals {
		fail(<-b.prepared)
		r.permitNext(b.oversized)
		b.release()
	}
	r.running.Wait()
}
