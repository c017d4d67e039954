package job

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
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
	// maker is for those who want another order.
	maker *rowMaker
}

// Scan reads the capture with a selection, and with the job's group, limits and
// edits. Attach, unless nil, may add analysers, which like the sinks see the packets as edited. If the input is cut off or
// damaged, or a signal ends a stream, there is both an error and a Scan of what came before.
func (c Capture) Scan(ctx context.Context, selection filter.Selection, needs report.Needs, attach func(*session.Analysis), sinks ...split.Sink) (scan *Scan, err error) {
	r, t := *c.runner, *c.task
	r.Selection, t.group = selection, group.Sessions()
	if r.Buckets.Group != "" {
		if t.group, err = group.Parse(r.Buckets.Group, r.Buckets.Options); err != nil {
			return nil, err
		}
	}
	r.observer.Begin(r.totalBytes([]*task{&t}))
	err = r.withPass(ctx, &t, files.Resources{Threads: r.Tuning.Threads}, true, func(ctx context.Context, p *pass) error {
		source, err := p.source(ctx)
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
		if err == nil || endedByItsContent(err) || t.size() < 0 && errors.Is(err, context.Canceled) {
			scan = &Scan{Account: account, Findings: source.Findings(), Unmasked: p.warnOfUnmasked(ctx), TooSmall: p.tracking.tooSmall, Rows: p.rows.rows(nil, nil), maker: p.rows}
		}
		return err
	})
	return scan, err
}

// ListsBuckets reports whether a list has rows for other buckets than sessions.
func (j *Job) ListsBuckets() bool {
	g, err := group.Parse(cmp.Or(j.Buckets.Group, "session"), j.Buckets.Options)
	return err == nil && !g.IsSessions()
}

// List calls use with a row for each session that has selected packets, in order
// of ID, or for each bucket of the job's group. A row describes those packets,
// but has its ID from the whole capture. If the input is cut off or damaged, use gets what comes before.
func (c Capture) List(ctx context.Context, selection filter.Selection, needs report.Needs, use func(report.Rows) error) error {
	c, selection, none := c.settle(ctx, selection)
	if none {
		return c.listNone(ctx, use)
	}
	if c.choosesAmongRows(selection) {
		return c.listWanted(ctx, selection, needs, use)
	}
	var scanErr, err error
	scanned := sync.OnceValue(func() report.Rows {
		var scan *Scan
		scan, scanErr = c.Scan(ctx, selection, needs, nil)
		switch {
		case scan == nil:
			return nil
		case c.runner.ListsBuckets():
			return scan.Rows
		}
		return scan.maker.rows(scan.maker.byID(), nil)
	})
	answered := false
	if c.indexHasRows(needs) {
		if joined := c.joinedRows(ctx, &selection, needs); joined != nil {
			return use(c.complete(joined, needs))
		}
		c.withIndex(ctx, func(ix *archive.Index) {
			withNames := needs&report.NeedsNames != 0
			if withNames && !ix.HasNames() {
				return
			}
			var sessions report.Sessions
			sessions, answered = ix.Sessions(&selection)
			if answered {
				err = errors.Join(use(c.orElse(c.complete(indexedRows(ix, sessions, withNames, needs.Names()), needs), scanned)), ix.Conclude(ctx))
			}
		})
	}
	if !answered && scanned() != nil {
		err = use(scanned())
	}
	return errors.Join(scanErr, err)
}

// indexHasRows reports whether an index knows all that the job's rows need.
func (c Capture) indexHasRows(needs report.Needs) bool {
	r := c.runner
	return r.Buckets.Group == "" && !r.Buckets.cuts() && r.Limits.Key == nil && !r.choosesSessions() &&
		needs&^(report.NeedsOrigin|report.NeedsBucket|report.NeedsNames) == 0
}

// complete adds to an index's rows what only the job knows, and applies its minimums.
func (c Capture) complete(rows report.Rows, needs report.Needs) report.Rows {
	origins, limits, names := c.task.origins(needs), &c.runner.Limits, group.Sessions()
	return func(yield func(report.Row, error) bool) {
		for row, err := range rows {
			if total := row.Total(); err == nil && (total.Packets < limits.MinPackets || total.Bytes < limits.MinBytes) {
				continue
			}
			if origins != nil && row.Origin == nil {
				row.Origin = &origins[0]
			}
			if needs&report.NeedsBucket != 0 {
				row.Bucket = string(names.AppendName(nil, &session.Key{Flow: row.Flow.Session()}))
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// orElse goes on with the rows of a scan, which may be nil, from where an index fails.
func (c Capture) orElse(indexed report.Rows, scan func() report.Rows) report.Rows {
	var tell sync.Once // sorting may run the rows many times
	return func(yield func(report.Row, error) bool) {
		var next uint64
		for row, err := range indexed {
			if err != nil {
				tell.Do(func() { c.doWithout(err) })
				if scanned := scan(); scanned != nil {
					scanned(func(row report.Row, err error) bool { return row.ID < next || yield(row, err) })
				}
				return
			}
			next = row.ID + 1
			if !yield(row, nil) {
				return
			}
		}
	}
}
