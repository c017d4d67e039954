package split

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/capsplit/capsplit/internal/profile"
	"github.com/capsplit/capsplit/pcapio"
)

const (
	// maxThreads keeps the batches under way, at about 1 MiB each, within their share of the memory.
	maxThreads = 48
	// maxStageAhead is how many batches a parallel stage may work on at once.
	maxStageAhead = maxThreads / 3
	// maxShardAhead is how many batches a shard may be ahead of the slowest one.
	maxShardAhead = 4
)

// A run stays on one goroutine until it has written shortOutput packets or lasted for
// shortRun. Until then, more threads and batches would cost more than they save.
const (
	shortOutput = 1024
	shortRun    = 5 * time.Millisecond
)

// shortestPause is the least silence of a live source that ends a wait for earlier data.
const shortestPause = time.Second

// sequencing is the profile's label for the goroutine that called Run.
const sequencing profile.Stage = "sequencer"

// A pipeline is one run. Its readers fill and prepare batches in parallel. The goroutine
// that called Run, the sequencer, puts them back in order and hands them to the stages.
type pipeline struct {
	Options
	failure
	readers *readers
	started time.Time

	// The stages begin with first and end with sinks.
	first    *fragmentStage
	parallel []*parallelStage // from last to first
	account  accountant
	sinks    *fanout
	// lastFragments is the fragment stage whose flows the sinks get. It is first,
	// unless the packets are dissected again.
	lastFragments *fragmentStage
}

func newPipeline(source pcapio.Source, o Options, sinks []Sink) *pipeline {
	o.Threads = min(o.Threads, maxThreads)
	// Re-dissecting changes nothing if the run leaves the capture as it is. Only its steps are needed then.
	keepsAll := o.Redissection != nil && o.keepsCapture()
	if keepsAll {
		o.Group, o.Steps = nil, o.Redissection.Steps
	}
	if o.Redissection != nil {
		o.FragmentWait = cmp.Or(o.FragmentWait, redissectionWait)
	}
	for _, sink := range sinks {
		if tracked, ok := sink.(TrackedSink); ok && o.Buckets != nil {
			tracked.UseTracker(o.Buckets)
		}
	}

	p := &pipeline{Options: o, failure: failure{failed: make(chan struct{})}}
	preparer := newPreparer(&o, sinks)
	p.readers = newReaders(source, o.Threads, preparer.prepare)
	p.sinks = newFanout(sinks, &p.failure)
	p.account = accountant{failure: &p.failure, progress: o.Progress, next: p.sinks, keepsAll: keepsAll}
	p.first = &fragmentStage{failure: &p.failure, maxWait: o.FragmentWait, key: preparer.key}
	if preparer.dissectsInner {
		p.first.inner = &fragmentResolver{inner: true}
	}
	p.lastFragments = p.first
	if o.Redissection != nil {
		if !keepsAll {
			p.account.next = p.redissectionStages(p.sinks)
		}
		p.lastFragments.resolver.misjudged = o.Redissection.Misjudged
		p.lastFragments.resolver.outlasted = o.Redissection.Outlasted
	}
	p.first.next = p.stepStages(o.Steps, &p.account)
	return p
}

// stepStages returns the first of the stages that apply some steps and lead to next.
func (p *pipeline) stepStages(steps []Step, next stage) stage {
	for _, step := range slices.Backward(steps) {
		switch step := step.(type) {
		case Independent:
			next = p.addParallel(&parallelStage{step: step.Step, work: func(b *batch) { step.Apply(&b.Batch) }, next: next})
		case WaitingStep:
			next = &waitingStage{failure: &p.failure, step: step, next: next, maxWait: cmp.Or(p.FragmentWait, defaultStepWait)}
		case ShardedStep:
			next = p.addParallel(&parallelStage{step: step, sharded: step, next: next})
		default:
			next = &orderedStage{&p.failure, step, next}
		}
	}
	return next
}

func (p *pipeline) addParallel(s *parallelStage) stage {
	s.failure = &p.failure
	s.ahead = min(p.Threads, maxStageAhead)
	if s.sharded != nil {
		s.ahead = min(s.ahead, maxShardAhead)
	}
	p.parallel = append(p.parallel, s)
	return s
}

func (p *pipeline) run(ctx context.Context) (Account, error) {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	profile.Enter(sequencing)
	defer profile.Enter(profile.Outside)
	p.started = time.Now()
	if p.FlushEvery > 0 { // a quiet source must not hold up the flushes
		reading = pcapio.WithPause(reading, max(p.FlushEvery, shortestPause))
		p.readers.start(reading, 1)
	}
	p.sequence(reading)
	stopReading()
	p.readers.drain(reading, p.fail)
	p.first.take(message{end: true})
	p.readers.batches.close()

	account := p.account.Account
	if p.err != nil {
		confirmed := p.sinks.confirmed()
		account.Unconfirmed = account.Written - confirmed
		account.Written = confirmed
		return account, p.err
	}
	p.giveNotices(ctx)
	if errors.Is(p.readers.ended, io.EOF) {
		return account, nil
	}
	return account, &SourceError{p.readers.ended}
}

// sequence hands the batches to the stages in order. It returns when the source has
// ended or the run has failed.
func (p *pipeline) sequence(ctx context.Context) {
	// The ticks come early, to leave time for the source's own wait and for the writing.
	var ticks <-chan time.Time
	if p.FlushEvery > 0 {
		ticker := time.NewTicker(max(p.FlushEvery/10*7, time.Millisecond))
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		if p.readers.goroutines == 0 && !p.hasFailed() {
			p.readers.read(ctx)
			profile.Enter(sequencing)
		}
		select {
		case b, more := <-p.readers.arrivals:
			if !more {
				return
			}
			p.admit(b)
			if !p.Serial && !p.sinks.started && !p.isShort() {
				p.startGoroutines(ctx)
			}
		case now := <-ticks:
			var flush message
			if len(p.readers.arrivals) == 0 {
				flush.caughtUp = now
			}
			p.first.take(flush)
		case <-p.failed:
			return
		}
	}
}

// admit waits until a batch is prepared, and hands it to the first stage.
func (p *pipeline) admit(b *batch) {
	defer p.readers.permitNext(b.oversized)
	p.fail(<-b.prepared)
	if b.paused {
		b.release()
		p.first.take(message{paused: true, caughtUp: time.Now()})
	} else {
		p.first.take(message{batch: b})
	}
}

func (p *pipeline) isShort() bool {
	return p.account.Written < shortOutput && time.Since(p.started) <= shortRun
}

// startGoroutines starts those of the sinks, the stages and the readers.
func (p *pipeline) startGoroutines(ctx context.Context) {
	p.sinks.start()
	for i, stage := range p.parallel {
		stage.start(len(p.parallel) - i)
	}
	p.readers.permitReadAhead()
	p.readers.start(ctx, p.Threads)
}
