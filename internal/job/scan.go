package job

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A Scan is what one reading of a capture has learnt of its sessions.
type Scan struct {
	Account  split.Account
	Unmasked uint64
	Findings open.Findings
	// TooSmall counts the buckets that --min-packets and --min-bytes left out.
	TooSmall uint64
	// Rows has a row for each bucket, in order of first packet. Its Number is that of its marks.
	Rows report.Rows
}

// Scan reads the capture with a selection, and with the job's group, limits and edits.
// Attach, unless nil, may add analysers. Like the sinks, they see the packets as edited.
// If the input is cut off or damaged, or a signal ends a stream, there is both an error
// and a Scan of what came before.
func (c Capture) Scan(ctx context.Context, selection filter.Selection, needs report.Needs, attach func(*session.Analysis), sinks ...split.Sink) (*Scan, error) {
	ctx = notice.Once(ctx)
	p, err := c.newPass(selection)
	if err != nil {
		return nil, err
	}
	p.beginProgress()
	return p.scan(ctx, needs|report.NeedsID, attach, sinks...)
}

func (p *pass) scan(ctx context.Context, needs report.Needs, attach func(*session.Analysis), sinks ...split.Sink) (scan *Scan, _ error) {
	err := p.withEarlierReadings(ctx, true, func(ctx context.Context) error {
		p.tracking.numbersSessions = needs&report.NeedsID != 0
		source, err := p.source(ctx, needs)
		if err != nil {
			return err
		}
		o := p.options(source)
		p.addRows(ctx, &o, needs)
		p.addEdits(&o)
		if attach != nil {
			analysis := session.NewAnalysis(p.tracking.buckets)
			attach(analysis)
			o.Steps = append(o.Steps, analysis)
		}
		account, err := split.Run(ctx, source, o, sinks...)
		err = errors.Join(err, source.Close(), p.identify(ctx, source))
		if p.hasSeenAll(err) {
			scan = &Scan{
				Account: account, Findings: source.Findings(), Unmasked: p.reportEdits(ctx),
				TooSmall: p.tracking.tooSmall, Rows: p.rows.rows(nil, nil),
			}
		}
		return err
	})
	return scan, err
}

// hasSeenAll reports whether a reading that ended so has got as far as any can: to the
// input's end, to a cut or damage, or to the signal that is a stream's ordinary end.
func (p *pass) hasSeenAll(end error) bool {
	isStream := p.task.size() < 0
	return end == nil || isCutOrDamaged(end) || isStream && errors.Is(end, context.Canceled)
}
