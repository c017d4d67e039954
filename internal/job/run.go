package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/session"
)

// run takes one task from its inputs to its output.
func (r *runner) run(ctx context.Context, t *task, resources files.Resources) (outcome Outcome) {
	outcome.Input = t.name()
	spools := spools{}
	defer func() { outcome.Err = errors.Join(outcome.Err, spools.close()) }()
	reading := ctx
	if r.needsSpool(t) {
		if outcome.Err = spools.fill(ctx, t); outcome.Err != nil {
			return outcome
		}
		if ctx.Err() != nil {
			reading = context.WithoutCancel(ctx) // the signal ended the stream, and what was read is written out
		}
	}
	p := pass{runner: r, task: t, spools: spools, resources: resources}
	p.tracking = p.track(false)
	if r.needsCensus() {
		if outcome.Err = p.takeCensus(reading); outcome.Err != nil {
			return outcome
		}
	}
	p.write(reading, func() bool { return ctx.Err() != nil }, &outcome)
	return outcome
}

// pass is what the one or two passes over a task's inputs share.
type pass struct {
	*runner
	task      *task
	spools    spools
	resources files.Resources
	tracking  tracking
	// skip is set if nothing is to be written, not even a header.
	skip bool
}

func (p *pass) source(ctx context.Context) (s *source, err error) {
	if s, p.task.opened = p.task.opened, nil; s != nil {
		return s, nil
	}
	return p.open(ctx, p.task, p.spools)
}

// takeCensus measures the buckets. A fault in the input is left for the second
// pass to meet again, after it has written what comes before.
func (p *pass) takeCensus(ctx context.Context) error {
	source, err := p.source(ctx)
	if err != nil {
		return err
	}
	buckets := p.tracking.buckets
	buckets.Measure()
	if _, err = pipeline.Run(notice.With(ctx, nil), source, p.options(source)); endedByItsContent(err) {
		err = nil
	}
	if p.skip = p.Limits.SkipSingle && buckets.Len() <= 1; p.skip {
		p.observer.Note(fmt.Sprintf("all packets of %s fall in one bucket, so -z writes nothing", p.task.name()))
	}
	buckets.Rewind(func(_ session.Ref, size session.Size) bool {
		return !p.skip && size.Packets >= p.Limits.MinPackets && size.Bytes >= p.Limits.MinBytes
	})
	if p.tracking.sessions != nil {
		p.tracking.sessions.Rewind(func(session.Ref, session.Size) bool { return true })
	}
	return errors.Join(err, source.Close())
}

func (p *pass) write(ctx context.Context, interrupted func() bool, outcome *Outcome) {
	source, err := p.source(ctx)
	if err != nil {
		outcome.Err = err
		return
	}
	out, err := p.openOutput(ctx)
	if err != nil {
		outcome.Err = errors.Join(err, source.Close())
		return
	}
	if err := p.manifest.begin(); err != nil {
		_, closeErr := out.close(failed, nil)
		outcome.Err = errors.Join(err, closeErr, source.Close())
		return
	}
	outcome.Output = out.place()
	var buckets *index.Collector
	var extra []pipeline.Sink
	if p.manifest != nil || out.needsBuckets() {
		buckets = &index.Collector{}
		extra = append(extra, buckets)
	}
	o := p.options(source)
	p.addEdits(&o)
	outcome.Account, err = out.run(ctx, source, o, extra)
	if errors.Is(err, pcapio.ErrShrunk) {
		err = fmt.Errorf("cannot read %s: %w", p.task.name(), pcapio.ErrShrunk)
	}
	end := endingOf(err, interrupted() && p.needsSpool(p.task))
	if closeErr := source.Close(); closeErr != nil && end != failed {
		err, end = closeErr, failed
	}
	var closeErr error
	outcome.Result, closeErr = out.close(end, buckets)
	if closeErr == nil && end != failed && p.manifest != nil {
		<-p.task.turn
		closeErr = p.manifest.add(p.task, buckets, out)
	}
	if end != failed || err == nil {
		err = errors.Join(err, closeErr)
	}
	outcome.Err = err
}
