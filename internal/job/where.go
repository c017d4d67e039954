package job

import (
	"context"

	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// Where is the expressions that a row must meet. A list tests its own rows by them. Any other
// job lists the rows in an earlier reading, and then keeps the packets of those that pass.
type Where = report.Where

// needsOfGroups are those of the columns that describe a group's buckets, and not their sessions.
const needsOfGroups = report.NeedsIntervals | report.NeedsBucket

// dividesSessions reports whether some option makes several rows of one session.
func (b *Buckets) dividesSessions() bool {
	return b.HasParts() || b.Options.VLAN || b.Options.VNI || b.Options.Interface
}

// whereLooksAtBuckets reports whether the rows that --where tests depend on how packets are sorted.
func (j *Job) whereLooksAtBuckets() bool {
	return len(j.Limits.Where) > 0 && (j.Buckets.dividesSessions() || j.Limits.Where.Needs()&needsOfGroups != 0)
}

// whereTestsBuckets reports whether --where chooses among buckets, which no Selection can tell apart.
func (p *pass) whereTestsBuckets() bool {
	switch where := p.Limits.Where; {
	case len(where) == 0:
		return false
	case where.Needs()&needsOfGroups != 0 && !p.bucketsAreSessions():
		return true
	}
	// The sessions that --related adds must not be tested, so it needs a Selection.
	return p.task.group.Has(group.Conversation) && p.Buckets.dividesSessions() && !p.Limits.Related
}

// applyWhere narrows the Selection to the sessions whose rows meet the expressions.
func (p *pass) applyWhere(ctx context.Context) error {
	where := p.Limits.Where
	if len(where) == 0 || p.whereTestsBuckets() {
		return nil
	}
	lister := p.sessionLister()
	kept := new(filter.SessionSet)
	err := lister.list(ctx, where.Needs(), func(rows report.Rows) error {
		for row, err := range where.Filter(rows) {
			switch {
			case err != nil:
				return err
			case lister.Buckets.dividesSessions():
				kept.AddDuring(&row.Flow, filter.Span{First: row.First, Last: row.Last})
			default:
				kept.Add(&row.Flow)
			}
		}
		return nil
	})
	p.Selection = p.Selection.Only(kept)
	if isCutOrDamaged(err) { // the last reading meets the fault again, after it has used what comes before
		return nil
	}
	return err
}

// lister returns a pass that reads what this one has selected so far, as the command list
// would with a group. So it has real addresses, and no limits or edits.
func (p *pass) lister(g *group.Group) *pass {
	r, t := *p.runner, *p.task
	r.Limits, r.Output = Limits{}, Output{}
	r.Output.IndexDir, r.Output.Format.Compat = p.Output.IndexDir, p.Output.Format.Compat
	r.bucketShard = session.JobShard{}
	r.Buckets.Group, r.Buckets.parsed = "", g
	t.group, t.opened = g, nil
	return &pass{runner: &r, asked: p.asked, task: &t, resources: p.resources, querySource: p.querySource, resolved: true}
}

// sessionLister returns a lister of every session. It divides them only if the pass does
// so itself, since in other groups --idle and --key divide the buckets instead.
func (p *pass) sessionLister() *pass {
	var b Buckets
	if p.task.group.Has(group.Conversation) || p.task.group.IsChannels() {
		b = p.Buckets
	}
	b.Options.All = true
	g, _ := group.Parse("session", b.Options) // cannot fail: there is no argument
	lister := p.lister(g)
	lister.Buckets.Options, lister.Buckets.Cuts = b.Options, b.Cuts
	return lister
}
