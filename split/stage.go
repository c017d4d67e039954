package split

import (
	"fmt"
	"time"

	"github.com/capsplit/capsplit/internal/profile"
)

// A message is what passes down the stages: a batch, the end, or else a request to flush.
type message struct {
	batch *batch
	end   bool
	// paused says, in a request to flush, that the source has been silent for a while.
	paused bool
	// caughtUp is the time of that request, or zero if a batch was waiting to enter the stages.
	caughtUp time.Time
}

// isSynchronous reports whether a stage must wait until the later stages have dealt with the message.
func (m *message) isSynchronous() bool { return m.end || m.batch != nil && m.batch.oversized }

// A stage takes messages in order, one at a time, and passes each on, even after a
// failure. It takes over the caller's hold on a batch.
type stage interface {
	take(m message)
}

// An orderedStage applies a step on the goroutine of the stage before it.
type orderedStage struct {
	*failure
	step Step
	next stage
}

func (s *orderedStage) take(m message) {
	if m.batch != nil {
		s.attempt(infallible(func() { s.step.Apply(&m.batch.Batch) }))
	} else if m.end {
		s.finish(s.step)
	}
	s.next.take(m)
}

func (f *failure) finish(step Step) {
	if finishing, ok := step.(FinishingStep); ok {
		f.attempt(finishing.Finish)
	}
}

// A parallelStage has other goroutines work on its batches. One more goroutine collects
// them in order, and runs the ordered stages that follow. Before start, it does all on
// the caller's goroutine.
type parallelStage struct {
	*failure
	step Step
	// Either sharded is set, or work, which gets a goroutine for each batch.
	sharded ShardedStep
	work    func(*batch)
	next    stage
	// ahead is how many batches may wait to be collected.
	ahead int

	// These are made by start.
	shards  []chan *batch
	pending chan message
	// collected receives a value after each synchronous message.
	collected chan struct{}
}

// start starts the goroutines. Number is the stage's among the parallel ones, for a profile.
func (s *parallelStage) start(number int) {
	s.pending = make(chan message, s.ahead)
	s.collected = make(chan struct{})
	go s.runCollector(number)
	if s.sharded == nil {
		return
	}
	for shard := range s.sharded.Shards() {
		queue := make(chan *batch, s.ahead+1)
		s.shards = append(s.shards, queue)
		go func() {
			profile.Enter(profile.Spread)
			for b := range queue {
				s.applyShard(shard, b)
			}
		}()
	}
}

func (s *parallelStage) isStarted() bool { return s.pending != nil }

func (s *parallelStage) runCollector(number int) {
	if profile.Active() {
		profile.Enter(profile.Stage(fmt.Sprintf("gathering %d, %T", number, s.step)))
	}
	for more := true; more; {
		m := <-s.pending
		synchronous := m.isSynchronous() // the batch may be reused after collect
		s.collect(m)
		if synchronous {
			s.collected <- struct{}{}
		}
		more = !m.end
	}
}

func (s *parallelStage) take(m message) {
	if m.batch != nil && s.sharded != nil {
		s.beginShards(m.batch)
	} else if m.batch != nil {
		s.beginWork(m.batch)
	}
	if !s.isStarted() {
		s.collect(m)
		return
	}
	synchronous := m.isSynchronous() // the batch may be reused once it is sent
	s.pending <- m
	if synchronous {
		<-s.collected
	}
}

func (s *parallelStage) beginWork(b *batch) {
	if !s.isStarted() {
		s.applyWork(b)
		return
	}
	b.working.Go(func() {
		profile.Enter(profile.Spread)
		s.applyWork(b)
	})
}

func (s *parallelStage) applyWork(b *batch) { s.attempt(infallible(func() { s.work(b) })) }

func (s *parallelStage) beginShards(b *batch) {
	if !b.partitioned {
		s.attempt(infallible(func() { s.sharded.Partition(&b.Batch) }))
	}
	b.partitioned = false
	b.working.Add(s.sharded.Shards())
	for shard := range s.sharded.Shards() {
		if s.isStarted() {
			s.shards[shard] <- b
		} else {
			s.applyShard(shard, b)
		}
	}
}

func (s *parallelStage) applyShard(shard int, b *batch) {
	s.attempt(func() error { return s.sharded.ApplyShard(shard, &b.Batch) })
	b.working.Done()
}

// collect waits for the work on a message, and passes it on.
func (s *parallelStage) collect(m message) {
	if b := m.batch; b != nil {
		b.working.Wait()
		if s.sharded != nil {
			s.attempt(infallible(func() { s.sharded.Gather(&b.Batch) }))
		}
	} else if m.end {
		for _, queue := range s.shards {
			close(queue)
		}
		s.finish(s.step)
	}
	s.next.take(m)
}
