package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files"
)

// run takes one task from its inputs to its output.
func (r *runner) run(ctx context.Context, t *task, resources files.Resources) Outcome {
	outcome := Outcome{Input: t.name()}
	outcome.Err = r.withPass(ctx, t, resources, r.wantsManifest(), func(ctx context.Context, p *pass) error {
		return p.write(ctx, &outcome)
	})
	return outcome
}

func (p *pass) write(ctx context.Context, outcome *Outcome) error {
	source, err := p.source(ctx)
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
		layout, _ := p.ManifestLayout() // openManifest has checked it
		p.addRows(ctx, &o, layout.Needs())
	}
	p.addEdits(&o)
	outcome.Account, err = out.run(ctx, source, o)
	outcome.Unmasked = p.warnOfUnmasked(ctx)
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
