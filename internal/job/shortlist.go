package job

import (
	"context"
	"slices"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// searchMargin is how much of a store, on each side of the selected times, is
// searched for names by its packets. The indexes answer for the rest.
const searchMargin = 32 << 20

// maxUnnamed is how many sessions are put on a shortlist because their archive's
// index has no names. With more, it is faster to read the whole store.
const maxUnnamed = 1 << 16

// divideStore returns a far part only if the task is a large store whose indexes describe its packets.
func (p *pass) divideStore() (near, far *store.Snapshot) {
	if p.task.store() == nil || p.repairs(p.task) || p.Buckets.Tunnel != dissect.TunnelDefault || len(p.Selection.IDs) > 0 {
		return nil, nil
	}
	return p.task.store().Around(&p.Selection, searchMargin)
}

func (p *pass) selectsTimes() bool { return p.Selection.Since != nil || p.Selection.Until != nil }

// amongCurrent narrows a selection of whole sessions of a large store to those
// that have a packet at the selected times.
func (p *pass) amongCurrent(ctx context.Context, whole filter.Selection) (filter.Selection, error) {
	if _, far := p.divideStore(); far == nil || !p.selectsTimes() {
		return whole, nil
	}
	sessions, err := p.survey(ctx, p.Selection, nil)
	if err != nil {
		return whole, err
	}
	return onlySessions(whole, flowsOf(sessions)), nil
}

// shortlist narrows it further, to those that may be wanted, so that a search for
// names need not read all of the store. Their packets then have the last word.
func (p *pass) shortlist(ctx context.Context, whole filter.Selection) (filter.Selection, error) {
	near, far := p.divideStore()
	current, err := p.amongCurrent(ctx, whole)
	if err != nil || far == nil || !p.Limits.Wanted.onlyNames() || p.selectsTimes() && len(current.Sessions) == 0 {
		return current, err
	}
	var admitted, known session.Numberer
	for i := range current.Sessions {
		admitted.Number(&current.Sessions[i])
	}
	var flows []dissect.Flow
	add := func(flow *dissect.Flow) {
		if admitted.Len() > 0 {
			if _, found := admitted.Find(flow); !found {
				return
			}
		}
		if _, added := known.Number(flow); added {
			flows = append(flows, flow.Session())
		}
	}
	var cut cutMessages
	var unnamed uint64
	if !p.task.store().EachIndex(ctx, func(ix *archive.Index) bool {
		if ix.HasNames() {
			return p.Limits.Wanted.eachNamed(ix, add) && cut.follow(ix, add)
		}
		unnamed += ix.Facts().Sessions
		return unnamed <= maxUnnamed && eachSession(ix, &filter.Selection{}, func(s *index.Session) { add(&s.Flow) })
	}) {
		return current, ctx.Err()
	}
	nearby, t := *p, *p.task
	t.inputs, t.opened = []*input{{Input: open.Store(t.inputs[0].path, near), path: t.inputs[0].path}}, nil
	nearby.task = &t
	all, err := nearby.scanCandidates(ctx, whole)
	if err != nil {
		return whole, err
	}
	for flow := range slices.Values(p.Limits.Wanted.choose(all).flows) {
		add(&flow)
	}
	return onlySessions(whole, flows), nil
}

// onlyNames reports whether sessions are wanted by their names and fingerprints alone.
func (w *Wanted) onlyNames() bool {
	return w.usesNames() && !w.searches() && (w.listed == nil || !w.listed.UsesFlows())
}

// eachNamed calls use with the sessions that have a wanted name, and reports whether the index could tell.
func (w *Wanted) eachNamed(ix *archive.Index, use func(*dissect.Flow)) bool {
	selection, some, err := w.narrow(ix, filter.Selection{})
	return err == nil && (!some || eachSession(ix, &selection, func(s *index.Session) { use(&s.Flow) }))
}

// eachSession calls use with the selected sessions, and reports whether the index could tell.
func eachSession(ix *archive.Index, selection *filter.Selection, use func(*index.Session)) bool {
	sessions, whole := ix.Sessions(selection)
	if !whole {
		return false
	}
	for s, err := range sessions {
		if err != nil {
			return false
		}
		use(&s)
	}
	return true
}

// cutMessages follows the sessions that left a message unfinished in one archive.
// If one goes on in another, a rotation may have cut its name in two.
type cutMessages struct{ open []index.Session }

// follow takes the indexes in order of time, calls use with such sessions, and
// reports whether the index could tell.
func (c *cutMessages) follow(ix *archive.Index, use func(*dissect.Flow)) bool {
	const patience = 2 * time.Minute // TCP's longest wait before it sends again
	c.open = slices.DeleteFunc(c.open, func(s index.Session) bool { return ix.Facts().Earliest.Sub(s.Last) > patience })
	var continued filter.Selection
	for i := range c.open {
		continued.Sessions = append(continued.Sessions, c.open[i].Flow.Session())
	}
	if len(c.open) > 0 && !eachSession(ix, &continued, func(s *index.Session) { use(&s.Flow) }) {
		return false
	}
	ids, err := ix.Unfinished()
	return err == nil && (len(ids) == 0 || eachSession(ix, &filter.Selection{IDs: ids}, func(s *index.Session) { c.open = append(c.open, *s) }))
}
