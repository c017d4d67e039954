package split

import "sync"

// sinkQueue is how many windows a sink may fall behind before the others wait.
const sinkQueue = 3

// A sinkRunner is one sink and its queue.
type sinkRunner struct {
	sink  Sink
	queue chan message
	// taken counts the written packets that it has been given, and confirmed those it has flushed.
	taken, confirmed uint64
	endedWaits       uint64
}

// fanout is the last stage. It gives every window to every sink, and the first failure stops them all.
type fanout struct {
	*failure
	runners []sinkRunner
	// started is set once each sink has a goroutine. Until then they are called in turn.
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

// take waits for a giant parcel to be written, so that no queue fills with them.
func (f *fanout) take(m message) {
	p := m.parcel
	if p != nil {
		p.users.Add(int32(len(f.runners)))
		if p.giant {
			p.working.Add(len(f.runners))
		}
	}
	for i := range f.runners {
		if f.started {
			f.runners[i].queue <- m
		} else {
			f.deliver(&f.runners[i], m)
		}
	}
	if p != nil {
		p.working.Wait()
		p.release()
	}
	if m.end {
		f.done.Wait()
	}
}

func (f *fanout) deliver(r *sinkRunner, m message) {
	switch p := m.parcel; {
	case p != nil:
		f.attempt(func() error { return r.sink.Write(&p.Batch) })
		r.taken += p.written
		giant := p.giant
		p.release()
		if giant {
			p.working.Done()
		}
	case m.end:
		f.attempt(r.sink.Finish)
	case f.attempt(func() error { return r.flush(m.paused) }):
		r.confirmed = r.taken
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
