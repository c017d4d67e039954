package pipeline

import (
	"sync"

	"github.com/capsplit/capsplit/internal/pcapio"
)

// sinkQueue is how many windows a sink may fall behind before the others wait.
const sinkQueue = 3

// An order is a window for a sink to write or, without one, a call to flush.
type order struct {
	parcel *parcel
	// written is how many packets a flush confirms.
	written uint64
}

// feed is the way to one sink.
type feed struct {
	sink      Sink
	orders    chan order
	confirmed uint64
}

// fanout gives every window to every sink. The first failure stops them all.
type fanout struct {
	feeds []feed
	// started is set once each sink has a goroutine. Until then they are called in turn.
	started bool
	done    sync.WaitGroup
	// busyWithGiant counts the sinks that have yet to write a giant parcel.
	busyWithGiant sync.WaitGroup

	failOnce sync.Once
	failed   chan struct{}
	err      error
}

func newFanout(sinks []Sink) *fanout {
	f := &fanout{failed: make(chan struct{})}
	for _, sink := range sinks {
		f.feeds = append(f.feeds, feed{sink: sink, orders: make(chan order, sinkQueue)})
	}
	return f
}

func (f *fanout) start() {
	f.started = true
	for i := range f.feeds {
		feed := &f.feeds[i]
		f.done.Go(func() {
			for o := range feed.orders {
				f.carryOut(feed, o)
			}
			f.call(feed.sink.Finish)
		})
	}
}

// write takes over the caller's hold on the parcel. It waits for a giant one to
// be written, so that no queue fills with them.
func (f *fanout) write(p *parcel) {
	p.users.Add(int32(len(f.feeds)))
	if p.giant {
		f.busyWithGiant.Add(len(f.feeds))
	}
	f.send(order{parcel: p})
	f.busyWithGiant.Wait()
	p.release()
}

func (f *fanout) flush(written uint64) { f.send(order{written: written}) }

func (f *fanout) send(o order) {
	for i := range f.feeds {
		if !f.started {
			f.carryOut(&f.feeds[i], o)
		} else {
			f.feeds[i].orders <- o
		}
	}
}

func (f *fanout) carryOut(feed *feed, o order) {
	if o.parcel != nil {
		f.call(func() error { return feed.sink.Write(&o.parcel.Window) })
		giant := o.parcel.giant
		if o.parcel.release(); giant {
			f.busyWithGiant.Done()
		}
	} else if f.call(feed.sink.Flush) {
		feed.confirmed = o.written
	}
}

// call runs a sink's method unless the run has failed, and reports success.
func (f *fanout) call(method func() error) bool {
	if f.hasFailed() {
		return false
	}
	err := pcapio.Guard(method)
	f.fail(err)
	return err == nil
}

func (f *fanout) hasFailed() bool {
	select {
	case <-f.failed:
		return true
	default:
		return false
	}
}

// fail stops the sinks if err is not nil.
func (f *fanout) fail(err error) {
	if err == nil {
		return
	}
	f.failOnce.Do(func() {
		f.err = err
		close(f.failed)
	})
}

// finish waits for the sinks. After a failure it also says how many packets
// all of them had flushed.
func (f *fanout) finish() (confirmed uint64, err error) {
	for i := range f.feeds {
		close(f.feeds[i].orders)
		if !f.started {
			f.call(f.feeds[i].sink.Finish)
		}
	}
	f.done.Wait()
	for i := range f.feeds {
		if i == 0 || f.feeds[i].confirmed < confirmed {
			confirmed = f.feeds[i].confirmed
		}
	}
	return confirmed, f.err
}
