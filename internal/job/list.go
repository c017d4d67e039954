package job

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// ListsBuckets reports whether a list has rows for other buckets than sessions.
func (j *Job) ListsBuckets() bool { return !j.Buckets.parsed.IsSessions() }

// ListShape returns what the job's options say about the rows of a list.
func (j *Job) ListShape() report.Shape {
	g := j.Buckets.parsed
	return report.Shape{
		Parts:     j.Buckets.HasParts() && !g.IsChannels(),
		Buckets:   j.ListsBuckets(),
		Unrelated: !g.Has(group.Conversation) && !g.IsChannels(),
	}
}

// IsUnnumbered reports whether the IDs of the capture's sessions may change from one query to the next.
func (c Capture) IsUnnumbered() bool {
	return slices.ContainsFunc(c.task.inputs, func(in *input) bool { return in.Store() != nil && in.Store().Unnumbered() != "" })
}

// List calls use with a row for each session that has selected packets, in order
// of ID, or for each bucket of the job's group. A row describes those packets, but has
// its ID from the whole capture. If the input is cut off or damaged, use gets what comes before.
func (c Capture) List(ctx context.Context, selection filter.Selection, needs report.Needs, use func(report.Rows) error) error {
	ctx = notice.Once(ctx)
	p, err := c.newPass(selection)
	if err != nil {
		return err
	}
	// A list tests its own rows, unless --related must first know which sessions pass.
	var where Where
	if !p.Limits.Related || !p.bucketsAreSessions() {
		where, p.Limits.Where = p.Limits.Where, nil
	}
	p.beginProgress()
	return p.list(ctx, needs|where.Needs()|report.NeedsID, func(rows report.Rows) error { return use(where.Filter(rows)) })
}

// list takes the rows from indexes if they have them, and otherwise from the packets.
func (p *pass) list(ctx context.Context, needs report.Needs, use func(report.Rows) error) error {
	if p.rowsAreSessions() && !p.Limits.measuresBuckets() {
		if isListed, err := p.listInline(ctx, needs, use); isListed || err != nil {
			return err
		}
	}
	if (p.rowsAreSessions() || p.rowsAreChannels()) && p.task.size() >= 0 {
		if isListed, err := p.listIndexed(ctx, needs, use); isListed || err != nil {
			return err
		}
	}
	rows, err := p.scanRows(ctx, needs, nil)
	if rows == nil {
		return err
	}
	return errors.Join(err, use(rows))
}

// listIndexed makes a list from the sessions in indexes, if they have what the rows need.
func (p *pass) listIndexed(ctx context.Context, needs report.Needs, use func(report.Rows) error) (isListed bool, err error) {
	if err := p.resolveQuery(ctx); err != nil {
		return false, err
	}
	const followFromSessions = report.NeedsID | report.NeedsIntervals
	table := p.querySource.Table(ctx, p.Selection, needs&^followFromSessions, p.task.origins(needs))
	if table == nil {
		return false, nil
	}
	rows := table.Rows
	if p.rowsAreChannels() {
		rows, err = channelRows(rows, needs)
	}
	if err == nil {
		err = use(p.completeRows(rows, needs))
	}
	return true, errors.Join(err, table.Close(ctx))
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
	return p.Buckets.Group == "" && !p.Buckets.HasParts() && !p.ListsBuckets() && p.Limits.Key == nil
}

// rowsAreChannels reports whether each row is the sum of some such sessions.
func (p *pass) rowsAreChannels() bool {
	return p.task.group.IsChannels() && !p.Buckets.dividesSessions() && !p.Buckets.Options.All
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
				key := session.Key{Flow: row.Flow.Session()}
				if p.task.group.IsChannels() {
					key.Flow = group.ChannelOf(row.Flow)
				}
				row.Bucket = string(p.task.group.AppendName(nil, &key))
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
		if inline.Needs().FTP {
			needs |= report.NeedsFTP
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
