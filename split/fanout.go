package split

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/capsplit/capsplit/internal/profile"
)

// sinkQueue is how many batches a sink may fall behind before the others wait.
const sinkQueue = 3

// A sinkRunner is one sink and its queue.
type sinkRunner struct {
	sink  Sink
	queue chan message
	// taken counts the written packets that it has been given, and confirmed those it has flushed.
	taken, confirmed uint64
	// endedWaits adds up the results of WaitingSink.EndWaits.
	endedWaits uint64
}

// A fanout is the last stage. It gives every batch to every sink, and the first failure stops them all.
type fanout struct {
	*failure
	runners []sinkRunner
	// started is set once each sink has a goroutine. Until then they are called one after the other.
	started bool
	done    sync.WaitGroup
}

func newFanout(sinks []Sink, failure *failure) *fanout {
	f := &fanout{failure: failure, runners: make([]sinkRunner, len(sinks))}
	for i, sink := range sinks {
		f.runners[i].sink = sink
	}
	return f
}

func (f *fanout) start() {
	f.started = true
	for i := range f.runners {
		r := &f.runners[i]
		r.queue = make(chan message, sinkQueue)
		f.done.Go(func() {
			f.label(i)
			for more := true; more; {
				m := <-r.queue
				f.deliver(r, m)
				more = !m.end
			}
		})
	}
}

// label names a sink's goroutine in a profile. Several sinks of one type share out one job.
func (f *fanout) label(number int) {
	if !profile.Active() {
		return
	}
	sink := f.runners[number].sink
	for i := range f.runners {
		if i != number && reflect.TypeOf(f.runners[i].sink) == reflect.TypeOf(sink) {
			profile.Enter(profile.Spread)
			return
		}
	}
	profile.Enter(profile.Stage(fmt.Sprintf("sink %T", sink)))
}

// take waits until an oversized batch is written, so that no queue fills with them.
func (f *fanout) take(m message) {
	b := m.batch
	if b != nil {
		b.users.Add(int32(len(f.runners)))
		if b.oversized {
			b.working.Add(len(f.runners))
		}
	}
	for i := range f.runners {
		if f.started {
			f.runners[i].queue <- m
		} else {
			f.deliver(&f.runners[i], m)
		}
	}
	if b != nil {
		b.working.Wait()
		b.release()
	}
	if m.end {
		f.done.Wait()
	}
}

func (f *fanout) deliver(r *sinkRunner, m message) {
	switch b := m.batch; {
	case b != nil:
		f.attempt(func() error { return r.sink.Write(&b.Batch) })
		r.taken += b.written
		oversized := b.oversized // the batch may be reused once it is released
		b.release()
		if oversized {
			b.working.Done()
		}
	case m.end:
		f.attempt(r.sink.Finish)
	default:
		if f.attempt(func() error { return r.flush(m.paused) }) {
			r.confirmed = r.taken
		}
	}
}

func (r *sinkRunner) flush(paused bool) error {
	if waiting, ok := r.sink.(WaitingSink); ok && paused {
		ended, err := waiting.EndWaits()
		r.endedWaits += ended
		if err != nil {
			return err
		}
	}
	return r.sink.Flush()
}

// confirmed returns how many packets all the sinks have flushed.
func (f *fanout) confirmed() (packets uint64) {
	for i := range f.runners {
		if i == 0 || f.runners[i].confirmed < packets {
			packets = f.runners[i].confirmed
		}
	}
	return packets
}

func (f *fanout) endedWaits() (count uint64) {
	for i := range f.runners {
		count += f.runners[i].endedWaits
	}
	return count
}
