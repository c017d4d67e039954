package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/pcapio"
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
	if err := p.manifest.begin(); err != nil {
		_, closeErr := out.close(failed)
		return errors.Join(err, closeErr, source.Close())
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
	if end != failed && p.manifest != nil {
		<-p.task.turn
		if rowsErr := p.manifest.add(p.rows.rows(nil, out.file)); rowsErr != nil {
			err, end = errors.Join(err, rowsErr), stopped
		}
	}
	var closeErr error
	if outcome.Result, closeErr = out.close(end); end != failed || err == nil {
		err = errors.Join(err, closeErr)
	}
	if closeErr != nil && p.Output.Kind != ToArchive { // which keeps its own count
		a := &outcome.Account
		a.Written, a.Unconfirmed = 0, a.Written+a.Unconfirmed
	}
	return err
}
