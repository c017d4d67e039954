package split

import (
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
)

// A message is what passes down the stages: a parcel, the end, or else a call to flush.
type message struct {
	parcel *parcel
	end    bool
	// paused says, with a call to flush, that the source has really been silent for a while.
	paused bool
	// caughtUp is the time of such a call if no window is waiting to enter the stages.
	caughtUp time.Time
}

// A stage takes messages in order, one at a time, and passes each on, even
// after a failure. It takes over the hold on a parcel. For the end and for a
// giant parcel, it returns only when the later stages have too.
type stage interface {
	take(m message)
}

// failure is the first error of a run.
type failure struct {
	once   sync.Once
	failed chan struct{}
	err    error
}

// attempt does some work unless the run has failed, and reports success.
func (f *failure) attempt(work func() error) bool {
	if f.hasFailed() {
		return false
	}
	err := pcapio.Guard(work)
	f.fail(err)
	return err == nil
}

func (f *failure) hasFailed() bool {
	select {
	case <-f.failed:
		return true
	default:
		return false
	}
}

// fail stops the run if err is not nil.
func (f *failure) fail(err error) {
	if err != nil {
		f.once.Do(func() {
			f.err = err
			close(f.failed)
		})
	}
}

// infallible adapts work that can fail only by touching a file that has shrunk.
func infallible(work func()) func() error {
	return func() error {
		work()
		return nil
	}
}

// An orderedStage applies a step on the goroutine of the stage before it.
type orderedStage struct {
	*failure
	step Step
	next stage
}

func (s *orderedStage) take(m message) {
	if m.parcel != nil {
		s.attempt(infallible(func() { s.step.Apply(&m.parcel.Batch) }))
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

// A spreadStage has other goroutines work on its parcels, and one more that
// collects them in order and runs the stages after it. Until start, it does all in turn.
type spreadStage struct {
	*failure
	step Step
	// sharded is nil if the work on a parcel is independent of all others.
	sharded ShardedStep
	work    func(*parcel)
	next    stage

	ahead   int
	shards  []chan *parcel
	pending chan message
	passed  chan struct{}
}

func (s *spreadStage) start(number int) {
	s.pending, s.passed = make(chan message, s.ahead), make(chan struct{})
	go func() {
		s.label(number)
		for more := true; more; {
			m := <-s.pending
			awaited := m.isAwaited()
			s.collect(m)
			if awaited {
				s.passed <- struct{}{}
			}
			more = !m.end
		}
	}()
	for number := 0; s.sharded != nil && number < s.sharded.Shards(); number++ {
		queue := make(chan *parcel, s.ahead+1)
		s.shards = append(s.shards, queue)
		go func() {
			profile.Enter(profile.Spread)
			for p := range queue {
				s.applyShard(number, p)
			}
		}()
	}
}

func (m *message) isAwaited() bool { return m.end || m.parcel != nil && m.parcel.giant }

func (s *spreadStage) take(m message) {
	if m.parcel != nil {
		s.begin(m.parcel)
	}
	if s.pending == nil {
		s.collect(m)
		return
	}
	awaited := m.isAwaited()
	s.pending <- m
	if awaited {
		<-s.passed
	}
}

func (s *spreadStage) begin(p *parcel) {
	if s.sharded == nil {
		p.working.Add(1)
		if s.pending == nil {
			s.applyAlone(p)
		} else {
			go func() {
				profile.Enter(profile.Spread)
				s.applyAlone(p)
			}()
		}
		return
	}
	if !p.dealt {
		s.attempt(infallible(func() { s.sharded.Partition(&p.Batch) }))
	}
	p.dealt = false
	p.working.Add(s.sharded.Shards())
	for number := range s.sharded.Shards() {
		if s.pending == nil {
			s.applyShard(number, p)
		} else {
			s.shards[number] <- p
		}
	}
}

func (s *spreadStage) applyAlone(p *parcel) {
	s.attempt(infallible(func() { s.work(p) }))
	p.working.Done()
}

func (s *spreadStage) applyShard(number int, p *parcel) {
	s.attempt(func() error { return s.sharded.ApplyShard(number, &p.Batch) })
	p.working.Done()
}

func (s *spreadStage) collect(m message) {
	if p := m.parcel; p != nil {
		p.working.Wait()
		if s.sharded != nil {
			s.attempt(infallible(func() { s.sharded.Gather(&p.Batch) }))
		}
	} else if m.end {
		for _, queue := range s.shards {
			close(queue)
		}
		s.finish(s.step)
	}
	s.next.take(m)
}
