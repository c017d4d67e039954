package job

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// ListsBuckets reports whether a list has rows for other buckets than sessions.
func (j *Job) ListsBuckets() bool { return !j.Buckets.parsed.IsSessions() }

// List calls use with a row for each session that has selected packets, in order
// of ID, or for each bucket of the job's group. A row describes those packets, but has
// its ID from the whole capture. If the input is cut off or damaged, use gets what comes before.
func (c Capture) List(ctx context.Context, selection filter.Selection, needs report.Needs, use func(report.Rows) error) error {
	ctx = notice.Once(ctx)
	p, err := c.newPass(selection)
	if err != nil {
		return err
	}
	p.beginProgress()
	if p.rowsAreSessions() && !p.Limits.measuresBuckets() {
		if isListed, err := p.listInline(ctx, needs, use); isListed || err != nil {
			return err
		}
	}
	if p.rowsAreSessions() && p.task.size() >= 0 {
		if err := p.resolveQuery(ctx); err != nil {
			return err
		}
		if table := p.querySource.Table(ctx, p.Selection, needs, p.task.origins(needs)); table != nil {
			return errors.Join(use(p.completeRows(table.Rows, needs)), table.Close(ctx))
		}
	}
	rows, err := p.scanRows(ctx, needs, nil)
	if rows == nil {
		return err
	}
	return errors.Join(err, use(rows))
}

// listInline makes a list in one reading, which tests the sessions itself, if the plan allows that.
func (p *pass) listInline(ctx context.Context, needs report.Needs, use func(report.Rows) error) (isListed bool, _ error) {
	plan, err := p.inlinePlan(ctx)
	if plan == nil {
		return false, err
	}
	inline := *p
	inline.runner = new(*p.runner)
	inline.resolved, inline.Limits.Wanted = true, Wanted{}
	rows, err := inline.scanRows(ctx, needs, plan)
	switch {
	case errors.Is(err, query.ErrTunnelled):
		return false, nil
	case rows == nil:
		return false, err
	}
	return true, errors.Join(err, use(rows))
}

// rowsAreSessions reports whether each row is a whole session as it was captured, which is what an index holds.
func (p *pass) rowsAreSessions() bool {
	return p.Buckets.Group == "" && !p.Buckets.cuts() && !p.ListsBuckets() && p.Limits.Key == nil
}

// completeRows applies the job's minimums to an index's rows, and names their buckets.
func (p *pass) completeRows(rows report.Rows, needs report.Needs) report.Rows {
	return func(yield func(report.Row, error) bool) {
		for row, err := range rows {
			total := row.Total()
			if err == nil && (total.Packets < p.Limits.MinPackets || total.Bytes < p.Limits.MinBytes) {
				continue
			}
			if needs&report.NeedsBucket != 0 {
				row.Bucket = string(p.task.group.AppendName(nil, &session.Key{Flow: row.Flow.Session()}))
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// scanRows reads the packets for the rows of a list. Unless inline is nil, it keeps only
// the sessions that pass that plan's test. Like a Scan, the rows may come with an error.
func (p *pass) scanRows(ctx context.Context, needs report.Needs, inline *query.Plan) (report.Rows, error) {
	var test func(*query.Session) bool
	var attach func(*session.Analysis)
	if inline != nil {
		attach = func(analysis *session.Analysis) { test = inline.InlineTest(analysis) }
		if tested := inline.Needs(); tested.Names {
			needs |= report.NeedsApp
			p.pickNames = tested.Keep().Pick
		}
	}
	scan, err := p.scan(ctx, needs, attach)
	switch {
	case scan == nil:
		return nil, err
	case p.ListsBuckets():
		return scan.Rows, err
	case test == nil:
		return p.rows.rows(p.rows.byID(), nil), err
	}
	return p.rows.rows(p.rows.passing(test), nil), err
}
