package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/fragment"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/queue"
)

// maxReaders bounds the windows in memory. Sources deliver one batch at a time,
// so more readers than this would only wait.
const maxReaders = 12

// The stages take turns until a run has written shortOutput packets or lasted for
// shortRun. Until then, more threads and windows would cost more than they save.
const (
	shortOutput = 1024
	shortRun    = 5 * time.Millisecond
)

// pipeline is one run. Its readers fill and dissect windows in parallel; the
// goroutine that called Run puts them back in order and feeds the sinks.
type pipeline struct {
	Options
	matcher *filter.Matcher
	assign  func(*bucket.Window)
	parcels parcelPool
	sinks   *fanout
	started time.Time

	// permits holds one value for each window that the readers may run ahead.
	permits chan struct{}
	// arrivals carries parcels in capture order, before they are ready.
	arrivals chan *parcel
	// giants counts a giant parcel until it has left arrivals and been dealt with.
	// No more is read meanwhile, since windows are bounded only in number.
	giants sync.WaitGroup

	// readerCount is 0 while the sequencing goroutine does the reading itself.
	readerCount int
	readers     sync.WaitGroup
	reading     sync.Mutex
	source      pcapio.Source
	ended       error // why the source gives no more

	fragments *fragment.Resolver
	held      queue.Queue[*parcel] // the parcels of the resolver's windows
	account   accountant
}

func newPipeline(source pcapio.Source, o Options, sinks []Sink) *pipeline {
	o.Threads = min(o.Threads, maxReaders)
	ahead := o.Threads + 2
	return &pipeline{
		Options:   o,
		source:    source,
		matcher:   o.Selection.Matcher(o.Tunnel),
		assign:    o.Group.Assigner(),
		permits:   make(chan struct{}, ahead),
		arrivals:  make(chan *parcel, ahead),
		fragments: fragment.NewResolver(o.Tunnel),
		sinks:     newFanout(sinks),
	}
}

func (p *pipeline) run(ctx context.Context) (Account, error) {
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	p.started = time.Now()
	p.permits <- struct{}{}
	if p.FlushEvery > 0 { // a quiet source must not hold up the flushes
		p.startReaders(ctx, 1)
	}
	p.sinks.fail(pcapio.Guard(func() error { return p.sequence(ctx) }))
	stopReading()
	if p.readerCount == 0 && p.ended == nil {
		p.ended = ctx.Err()
		close(p.arrivals)
	}
	for parcel := range p.arrivals {
		p.sinks.fail(<-parcel.ready)
		p.permitNext(parcel.giant)
		parcel.release()
	}
	p.readers.Wait()
	for p.held.Len() > 0 {
		p.held.Pop().release()
	}

	account := p.account.Account
	if confirmed, err := p.sinks.finish(); err != nil {
		account.Written, account.Unconfirmed = confirmed, account.Written-confirmed
		return account, err
	}
	if errors.Is(p.ended, io.EOF) {
		return account, nil
	}
	return account, &SourceError{p.ended}
}

// overlap starts the other readers, and the sinks' own goroutines.
func (p *pipeline) overlap(ctx context.Context) {
	p.sinks.start()
	for range cap(p.permits) - 1 {
		p.permits <- struct{}{}
	}
	p.startReaders(ctx, p.Threads)
}

func (p *pipeline) startReaders(ctx context.Context, count int) {
	for ; p.readerCount < count; p.readerCount++ {
		p.readers.Go(func() {
			for more := true; more; {
				more = p.read(ctx)
			}
		})
	}
}

// read fills and prepares a window, unless the source has ended. Doing both on
// one goroutine finds the packets' headers still in that core's cache.
func (p *pipeline) read(ctx context.Context) (more bool) {
	<-p.permits
	parcel := p.next(ctx)
	if parcel == nil {
		p.permits <- struct{}{}
		return false
	}
	parcel.ready <- pcapio.Guard(func() error {
		p.prepare(parcel)
		return nil
	})
	return true
}

func (p *pipeline) next(ctx context.Context) *parcel {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.ended != nil {
		return nil
	}
	p.giants.Wait()
	parcel := p.parcels.get()
	if p.ended = p.source.Next(ctx, &parcel.Batch); p.ended != nil {
		close(p.arrivals)
		return nil
	}
	if parcel.giant = parcel.holdsGiantRecord(); parcel.giant {
		p.giants.Add(1)
	}
	p.arrivals <- parcel
	return parcel
}

// permitNext lets the readers go on, after a parcel has been dealt with.
func (p *pipeline) permitNext(afterGiant bool) {
	if afterGiant {
		p.giants.Done()
	}
	p.permits <- struct{}{}
}

// prepare does all for a window that does not depend on the windows before it.
func (p *pipeline) prepare(w *parcel) {
	p.matcher.Screen(&w.Window)
	w.Layers, w.fragments = slices.Grow(w.Layers[:0], len(w.Packets))[:len(w.Packets)], w.fragments[:0]
	for _, i := range w.Selected {
		packet, layers := &w.Packets[i], &w.Layers[i]
		if dissect.Dissect(packet.Interface.LinkType, packet.Frame(), p.Tunnel, layers); layers.Fragment != 0 {
			w.fragments = append(w.fragments, int(i))
		}
	}
	w.keyed = len(w.fragments) == 0 && !p.matcher.Ordered() && !p.Group.Ordered()
	if w.keyed {
		p.key(&w.Window)
	}
}

func (p *pipeline) key(w *bucket.Window) {
	p.matcher.Select(w)
	p.assign(w)
}

// sequence is the stage that sees the windows in order. It returns when the
// source has ended or a sink has failed.
func (p *pipeline) sequence(ctx context.Context) error {
	// The ticks come early, to leave time for the source's own wait, for a
	// fragment's and for the writing.
	var ticks <-chan time.Time
	if p.FlushEvery > 0 {
		ticker := time.NewTicker(max(p.FlushEvery/10*7, time.Millisecond))
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		if p.readerCount == 0 && !p.sinks.hasFailed() {
			p.read(ctx)
		}
		select {
		case parcel, more := <-p.arrivals:
			if !more {
				p.fragments.GiveUp(time.Now())
				p.deliverSettled()
				return nil
			}
			if err := p.take(parcel); err != nil {
				return err
			}
			if !p.Serial && !p.sinks.started && (p.account.Written >= shortOutput || time.Since(p.started) > shortRun) {
				p.overlap(ctx)
			}
		case now := <-ticks:
			p.fragments.GiveUp(now.Add(-p.FlushEvery / 8))
			p.deliverSettled()
			p.sinks.flush(p.account.Written)
		case <-p.sinks.failed:
			return nil
		}
	}
}

func (p *pipeline) take(w *parcel) error {
	defer p.permitNext(w.giant)
	p.held.Push(w)
	if err := <-w.ready; err != nil {
		return err
	}
	p.fragments.Add(&w.Window, w.fragments)
	p.deliverSettled()
	return nil
}

func (p *pipeline) deliverSettled() {
	for w := p.fragments.Next(); w != nil; w = p.fragments.Next() {
		if !(*p.held.Front()).keyed {
			p.key(w)
		}
		for _, step := range p.Steps {
			step.Apply(w)
		}
		p.account.add(w)
		p.sinks.write(p.held.Pop())
		if p.Progress != nil {
			p.Progress(p.account.Account)
		}
	}
}
