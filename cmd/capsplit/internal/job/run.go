package job

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/step"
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
	census    *step.Census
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
	census := &step.Census{MinPackets: p.Limits.MinPackets, MinBytes: p.Limits.MinBytes}
	_, err = split.Run(ctx, source, p.options(source, p.sessionSteps()), census)
	if endedByItsContent(err) {
		err = nil
	}
	if p.census = census; p.Limits.SkipSingle && census.Buckets() <= 1 {
		census.MinPackets, p.skip = math.MaxUint64, true
		p.observer.Note(fmt.Sprintf("all packets of %s fall in one bucket, so -z writes nothing", p.task.name()))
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
	var extra []split.Sink
	if p.manifest != nil || out.needsBuckets() {
		buckets = &index.Collector{}
		extra = append(extra, buckets)
	}
	outcome.Account, err = out.run(ctx, source, p.options(source, p.steps()), extra)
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

// ending says how far a task got.
type ending uint8

const (
	finished ending = iota // all that the input has to give was written
	damaged                // the same, but the input has lost its end
	stopped                // all that was read was written, but there was more
	failed
)

// final reports whether running again would get no further.
func (e ending) final() bool { return e == finished || e == damaged }

func endingOf(err error, cutShort bool) ending {
	_, early := errors.AsType[*split.SourceError](err)
	_, damage := errors.AsType[*pcapio.DamageError](err)
	switch whole := err == nil || endedByItsContent(err); {
	case whole && !cutShort && damage:
		return damaged
	case whole && !cutShort:
		return finished
	case whole || early:
		return stopped
	}
	return failed
}

// endedByItsContent reports whether the input itself is cut off or damaged, so
// that running again would get no further.
func endedByItsContent(err error) bool {
	faults := Faults(err)
	for _, fault := range faults {
		_, cut := errors.AsType[*pcapio.CutError](fault)
		if _, damage := errors.AsType[*pcapio.DamageError](fault); !cut && !damage {
			return false
		}
	}
	return len(faults) > 0
}

// Faults takes apart an error that joins several, as that of merged inputs may.
func Faults(err error) (faults []error) {
	switch e := err.(type) { //nolint:errorlint // only these outermost wrappers add no words of their own
	case nil:
	case *split.SourceError:
		return Faults(e.Err)
	case interface{ Unwrap() []error }:
		if errors.Join(e.Unwrap()...).Error() != err.Error() {
			return []error{err}
		}
		for _, inner := range e.Unwrap() {
			faults = append(faults, Faults(inner)...)
		}
	default:
		return []error{err}
	}
	return faults
}
