package split

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// maxReaders keeps the windows under way, at about 1 MiB each, within the memory that they may have.
const maxReaders = 48

// maxShardedAhead is how many windows a shard may be ahead of the slowest one.
const maxShardedAhead = 4

// shortestPause is the least silence of a live source that ends a wait for earlier data.
const shortestPause = time.Second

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
	failure
	matcher *filter.Matcher
	assign  func(*session.Batch)
	// thorough says that packets are dissected even if they are not selected.
	thorough bool
	// dealer is the first step, if the readers can deal windows out for it.
	dealer ShardedStep
	// digester is set if the sinks need no more than it attaches to a window.
	digester Digester
	// glancer is set if most packets need not be dissected for the digester.
	glancer *group.Glancer
	parcels parcelPool
	started time.Time

	// The stages begin with first and end with sinks.
	first   *fragmentStage
	spreads []*spreadStage
	account accountant
	// indexed is the stage whose keys a recapture's sink gets, if there is one.
	indexed *fragmentStage
	sinks   *fanout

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
	reading     turnstile
	source      pcapio.Source
	ended       error // why the source gives no more
}

func newPipeline(source pcapio.Source, o Options, sinks []Sink) *pipeline {
	recaptures := o.Recapture != nil && o.simplify()
	o.Threads = min(o.Threads, maxReaders)
	if o.Recapture != nil {
		o.FragmentWait = cmp.Or(o.FragmentWait, recaptureWait)
	}
	ahead := o.Threads + 2
	p := &pipeline{
		Options: o, source: source, matcher: o.Selection.Matcher(o.Tunnel), assign: o.Group.Assigner(),
		permits: make(chan struct{}, ahead), arrivals: make(chan *parcel, ahead),
	}
	p.failed = make(chan struct{})
	keepsAll := o.Recapture != nil && !recaptures
	if keepsAll {
		p.assign = func(*session.Batch) {}
	}
	for _, sink := range sinks {
		if tracked, ok := sink.(TrackedSink); ok && o.Buckets != nil {
			tracked.UseTracker(o.Buckets)
		}
	}
	p.sinks = newFanout(sinks, &p.failure)
	p.account = accountant{failure: &p.failure, progress: o.Progress, next: p.sinks, keepsAll: keepsAll}
	if recaptures {
		p.account.next = p.recaptureStages(p.sinks)
	}
	p.first = &fragmentStage{failure: &p.failure, tunnel: o.Tunnel, patience: o.FragmentWait, key: p.key, next: p.stepStages(o.Steps, &p.account)}
	if o.Recapture != nil {
		p.indexed = cmp.Or(p.indexed, p.first)
		p.indexed.misjudged = o.Recapture.Misjudged
	}
	p.dealer = dealerOf(o.Steps)
	if len(o.Steps) == 0 && o.Recapture == nil {
		p.digester = commonDigester(sinks)
		if o.Selection.IsEmpty() {
			p.glancer = o.Group.GlancerFor(o.Tunnel)
		}
	}
	p.thorough = slices.ContainsFunc(o.Steps, needsEveryPacket)
	return p
}

// dealerOf returns the first step, if windows can be dealt out for it ahead of its stage.
func dealerOf(steps []Step) (dealer ShardedStep) {
	if len(steps) > 0 {
		dealer, _ = steps[0].(ShardedStep)
	}
	return dealer
}

// stepStages returns the first of the stages that apply some steps and lead to next.
func (p *pipeline) stepStages(steps []Step, next stage) stage {
	for _, step := range slices.Backward(steps) {
		switch step := step.(type) {
		case Independent:
			next = p.spread(&spreadStage{step: step.Step, work: func(w *parcel) { step.Apply(&w.Batch) }, next: next})
		case ShardedStep:
			next = p.spread(&spreadStage{step: step, sharded: step, next: next})
		default:
			next = &orderedStage{&p.failure, step, next}
		}
	}
	return next
}

func (p *pipeline) spread(s *spreadStage) stage {
	s.failure, s.ahead = &p.failure, min(p.Threads, maxReaders/3)
	if s.sharded != nil {
		s.ahead = min(s.ahead, maxShardedAhead)
	}
	p.spreads = append(p.spreads, s)
	return s
}

func (p *pipeline) run(ctx context.Context) (Account, error) {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	profile.Enter(sequencing)
	defer profile.Enter(profile.Outside)
	p.started = time.Now()
	p.permits <- struct{}{}
	if p.FlushEvery > 0 { // a quiet source must not hold up the flushes
		reading = pcapio.WithPause(reading, max(p.FlushEvery, shortestPause))
		p.startReaders(reading, 1)
	}
	p.sequence(reading)
	stopReading()
	if p.readerCount == 0 && p.ended == nil {
		p.ended = reading.Err()
		close(p.arrivals)
	}
	for parcel := range p.arrivals {
		p.fail(<-parcel.ready)
		p.permitNext(parcel.giant)
		parcel.release()
	}
	p.readers.Wait()
	p.first.take(message{end: true})
	p.parcels.handOn()

	account := p.account.Account
	if p.err != nil {
		confirmed := p.sinks.confirmed()
		account.Written, account.Unconfirmed = confirmed, account.Written-confirmed
		return account, p.err
	}
	p.tell(ctx)
	if errors.Is(p.ended, io.EOF) {
		return account, nil
	}
	return account, &SourceError{p.ended}
}

// overlap starts the other readers, and the goroutines of the stages.
func (p *pipeline) overlap(ctx context.Context) {
	p.sinks.start()
	for i, stage := range p.spreads { // they were made from last to first
		stage.start(len(p.spreads) - i)
	}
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
	parcel := p.parcels.get()
	parcel.draw()
	profile.Enter(findingRecords)
	more = p.next(ctx, parcel)
	profile.Enter(profile.Spread)
	if !more {
		p.parcels.put(parcel)
		p.permits <- struct{}{}
		return false
	}
	parcel.ready <- pcapio.Guard(func() error {
		p.prepare(parcel)
		return nil
	})
	return true
}

func (p *pipeline) next(ctx context.Context, parcel *parcel) (more bool) {
	p.reading.enter()
	defer p.reading.leave()
	if p.ended != nil {
		return false
	}
	p.giants.Wait()
	err := p.source.Next(ctx, &parcel.Batch.Batch)
	parcel.paused = errors.Is(err, pcapio.ErrPaused)
	if err != nil && !parcel.paused {
		p.ended = err
		close(p.arrivals)
		return false
	}
	parcel.giant = parcel.holdsGiantRecord()
	if parcel.giant {
		p.giants.Add(1)
	}
	p.arrivals <- parcel
	return true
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
	independent := !p.matcher.Ordered() && !p.Group.Ordered()
	w.fragments, w.unknown, w.dealt = w.fragments[:0], w.unknown[:0], false
	w.digested = independent && p.digester != nil && p.prepareInParts(w)
	if w.digested {
		w.keyed = true
		return
	}
	w.fragments, w.unknown = w.fragments[:0], w.unknown[:0]
	p.dissect(&w.Batch, w)
	w.keyed = independent && len(w.fragments) == 0
	if w.keyed {
		p.key(w)
	}
}

// dissect screens and dissects a parcel's window, or a part of it.
func (p *pipeline) dissect(w *session.Batch, whole *parcel) {
	if p.thorough {
		w.Selected = slices.Grow(w.Selected[:0], len(w.Packets))[:len(w.Packets)]
		for i := range w.Selected {
			w.Selected[i] = uint32(i)
		}
	} else {
		p.matcher.Screen(w)
	}
	w.Layers = slices.Grow(w.Layers[:0], len(w.Packets))[:len(w.Packets)]
	for _, i := range w.Selected {
		packet, layers := &w.Packets[i], &w.Layers[i]
		dissect.Dissect(packet.Interface.LinkType, packet.Frame(), p.Tunnel, layers)
		switch {
		case layers.Fragment != 0:
			whole.fragments = append(whole.fragments, int(i))
		case layers.Stop == dissect.UnknownLink:
			whole.unknown.add(packet.Interface.LinkType, 1)
		}
	}
}

func (p *pipeline) key(w *parcel) {
	p.matcher.Select(&w.Batch)
	p.assign(&w.Batch)
	if p.digester != nil {
		p.digester.Begin(&w.Batch)
		p.digester.Add(&w.Batch, &w.Batch, 0)
	}
	w.dealt = p.dealer != nil
	if w.dealt {
		p.dealer.Partition(&w.Batch)
	}
}

// sequence puts the windows back in order and hands them to the stages. It
// returns when the source has ended or the run has failed.
func (p *pipeline) sequence(ctx context.Context) {
	// The ticks come early, to leave time for the source's own wait and for the writing.
	var ticks <-chan time.Time
	if p.FlushEvery > 0 {
		ticker := time.NewTicker(max(p.FlushEvery/10*7, time.Millisecond))
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		if p.readerCount == 0 && !p.hasFailed() {
			p.read(ctx)
			profile.Enter(sequencing)
		}
		select {
		case parcel, more := <-p.arrivals:
			if !more {
				return
			}
			p.admit(parcel)
			if !p.Serial && !p.sinks.started && (p.account.Written >= shortOutput || time.Since(p.started) > shortRun) {
				p.overlap(ctx)
			}
		case now := <-ticks:
			if len(p.arrivals) > 0 {
				now = time.Time{}
			}
			p.first.take(message{caughtUp: now})
		case <-p.failed:
			return
		}
	}
}

func (p *pipeline) admit(w *parcel) {
	defer p.permitNext(w.giant)
	p.fail(<-w.ready)
	if w.paused {
		w.release()
		p.first.take(message{paused: true, caughtUp: time.Now()})
	} else {
		p.first.take(message{parcel: w})
	}
}
