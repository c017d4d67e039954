package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

// A task is one run of the pipeline: one input, or several merged.
type task struct {
	inputs []*input
	group  *group.Group
	// set is nil unless the output is in a directory.
	set *files.Set
	// members names its files in a bundle or a pipe.
	members *files.Set
	// spare has the buffers of the task before it, if both are small.
	spare *files.BufferCache
	// opened is the source, if it had to be opened for planning.
	opened *open.Capture
	// turn is closed when the tasks before this one have written their manifest rows.
	turn chan struct{}
	// packets and files are what its outcome has counted as written.
	packets, files uint64
	// kept is set if its output stands, in the place of any earlier one.
	kept bool
	// complete is set if it has got as far as it can: to the end of its input, or to the signal that ends a stream.
	complete bool
	// damaged is set if that end was damage.
	damaged bool
}

func (t *task) name() string {
	switch first := t.inputs[0]; {
	case len(t.inputs) > 1:
		return fmt.Sprintf("%s and %d more", first.path, len(t.inputs)-1)
	case first.path == Standard:
		return "standard input"
	default:
		return first.path
	}
}

// noteOutcome keeps what the outputs that all tasks share must know when they are closed.
func (t *task) noteOutcome(ctx context.Context, outcome *Outcome) {
	end := endingOf(outcome.Err, false)
	signalEndedStream := end == stopped && t.size() < 0 && ctx.Err() != nil
	t.complete = end.final() || signalEndedStream
	t.damaged = end == damaged
	t.kept = outcome.Err == nil || outcome.Files > 0 && end != failed
	t.packets, t.files = outcome.Account.Written, outcome.Files
}

// discard closes what was opened for a task that never ran.
func (t *task) discard() error {
	if t.opened == nil {
		return nil
	}
	return t.opened.Close()
}

// size returns the stored size of the task's inputs, or -1 if one is a stream.
func (t *task) size() (total int64) {
	for _, in := range t.inputs {
		if in.isStream() {
			return -1
		}
		if in.info != nil {
			total += in.info.Size()
		}
	}
	return total
}

// run takes one task from its inputs to its output.
func (r *runner) run(ctx context.Context, t *task, resources files.Resources) Outcome {
	outcome := Outcome{Input: t.name()}
	outcome.Err = r.withPass(ctx, t, resources, r.wantsManifest(), func(ctx context.Context, p *pass) error {
		return p.write(ctx, &outcome)
	})
	return outcome
}

func (p *pass) write(ctx context.Context, outcome *Outcome) error {
	var needs report.Needs
	if p.wantsManifest() {
		layout, _ := p.ManifestLayout() // openManifest has checked it
		needs = layout.Needs()
	}
	source, err := p.source(ctx, needs)
	if err != nil {
		return err
	}
	out, err := p.openOutput(ctx)
	if err != nil {
		return errors.Join(err, source.Close())
	}
	if p.manifest != nil {
		p.manifest.begun.Store(true)
	}
	outcome.Output = out.place()

	o := p.options(source)
	if p.wantsManifest() {
		p.addRows(ctx, &o, needs)
	}
	p.addEdits(&o)
	outcome.Account, err = out.run(ctx, source, o)
	outcome.Unmasked = p.reportEdits(ctx)
	if errors.Is(err, pcapio.ErrShrunk) {
		err = fmt.Errorf("cannot read %s: %w", p.task.name(), pcapio.ErrShrunk)
	}
	end := endingOf(err, p.cutShort)
	if closeErr := cmp.Or(source.Close(), p.identify(ctx, source)); closeErr != nil && end != failed {
		err, end = closeErr, failed
	}
	outcome.Findings = source.Findings()
	// The rows come first, so that an output which lacks them keeps its marker.
	if end != failed && p.manifest != nil && !out.willUndo(end) {
		<-p.task.turn
		if rowsErr := p.manifest.add(p.rows.rows(nil, out.file)); rowsErr != nil {
			err, end = errors.Join(err, rowsErr), stopped
		}
	}
	var closeErr error
	outcome.Result, closeErr = out.close(end)
	// After a failure, closing mostly repeats it. But the user must hear of earlier files that could not be restored.
	if end != failed || err == nil || outcome.Undone {
		err = errors.Join(err, closeErr)
	}
	if outcome.Undone || closeErr != nil && p.Output.Kind != ToArchive { // which keeps its own count
		outcome.Account = unconfirmed(outcome.Account)
	}
	return err
}
