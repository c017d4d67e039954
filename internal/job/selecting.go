package job

import (
	"context"

	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/split/filter"
)

// selectsSessions reports whether some option selects by what only an earlier reading, or an index, can tell.
func (l *Limits) selectsSessions() bool { return l.selectionReadings() > 0 }

// selectionReadings returns how many earlier readings those options need, at most.
func (l *Limits) selectionReadings() (count int) {
	count = len(l.Wanted.conditions())
	for _, reads := range []bool{len(l.Wanted.Excluded) > 0, l.WholeSessions, len(l.Where) > 0, l.Related} {
		if reads {
			count++
		}
	}
	return count
}

// resolveQuery turns the options that select whole sessions into a Selection, unless that is done.
// Each stage takes the pass's Selection, and replaces it.
func (p *pass) resolveQuery(ctx context.Context) error {
	if p.resolved {
		return nil
	}
	p.resolved = true
	stages := []func(context.Context) error{p.exclude, p.applyConditions}
	if p.Limits.WholeSessions {
		stages = append(stages, p.exclude)
	}
	stages = append(stages, p.applyWhere)
	if p.Limits.Related {
		stages = append(stages, p.addRelated, p.exclude)
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// queries returns one for each condition, without its Packets. The last one widens and counts the result.
func (p *pass) queries() (queries []query.Query) {
	w := &p.Limits.Wanted
	for _, condition := range w.conditions() {
		queries = append(queries, query.Query{Sessions: condition})
	}
	if len(queries) == 0 {
		queries = make([]query.Query, 1)
	}
	last := &queries[len(queries)-1]
	last.WholeSessions, last.Tally, last.Tallied = p.Limits.WholeSessions, w.tally, w.listed
	return queries
}

func (p *pass) plan(ctx context.Context, q query.Query) (*query.Plan, error) {
	q.Packets = p.Selection
	return p.querySource.Plan(ctx, q)
}

func (p *pass) applyConditions(ctx context.Context) (err error) {
	for _, q := range p.queries() {
		plan := p.onlyPlan
		if plan == nil {
			if plan, err = p.plan(ctx, q); err != nil {
				return err
			}
		}
		if p.Selection, err = plan.Resolve(ctx); err != nil {
			return err
		}
	}
	return nil
}

// inlinePlan returns a plan that a list of all sessions can test its rows by, in place of
// resolveQuery, or nil if there is none. It reads no stream.
func (p *pass) inlinePlan(ctx context.Context) (_ *query.Plan, err error) {
	if p.Limits.selectionReadings() != 1 || len(p.Limits.Wanted.conditions()) != 1 {
		return nil, nil
	}
	if p.onlyPlan, err = p.plan(ctx, p.queries()[0]); err != nil {
		return nil, err
	}
	if canReadAgain := p.task.size() >= 0; !p.onlyPlan.CanTestInline(canReadAgain) {
		return nil, nil
	}
	return p.onlyPlan, nil
}

// exclude finds which of the selected sessions are in the lists of --exclude.
func (p *pass) exclude(ctx context.Context) error {
	listed := p.Limits.Wanted.excluded
	if listed.Len() == 0 {
		return nil
	}
	plan, err := p.plan(ctx, query.Query{Sessions: query.Indicators(listed)})
	if err != nil {
		return err
	}
	var found *filter.SessionSet
	if found, err = plan.Sessions(ctx); err == nil {
		found.AddSet(p.Selection.Excluded)
		p.Selection.Excluded = found
	}
	return err
}
