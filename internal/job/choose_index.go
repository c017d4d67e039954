package job

import (
	"context"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/names"
)

// chooseByIndex finds the wanted sessions, but for their content, among those of a
// selection of whole sessions. It reports false if the packets must be read.
func (c Capture) chooseByIndex(ctx context.Context, selection filter.Selection) (chosen choice, answered bool) {
	c.withIndex(ctx, func(ix *archive.Index) { chosen, answered = c.chooseIn(ix, selection) })
	return chosen, answered
}

func (c Capture) chooseIn(ix *archive.Index, selection filter.Selection) (chosen choice, answered bool) {
	w := &c.runner.Limits.Wanted
	if w.usesNames() && !ix.HasNames() || !w.usesNames() && w.listed == nil {
		return chosen, false
	}
	selection, some, err := w.narrow(ix, selection)
	if err == nil && some {
		var sessions report.Sessions
		sessions, answered = ix.Sessions(&selection)
		if !answered {
			return chosen, false
		}
		chosen = w.choose(func(yield func(*candidate) bool) {
			var next candidate
			for row, rowErr := range indexedRows(ix, sessions, w.usesNames(), w.deciding()) {
				err = rowErr
				if err != nil || !yield(next.setRow(&row)) {
					return
				}
			}
		})
	}
	c.doWithout(err)
	return chosen, err == nil
}

// narrow looks up the sessions that have the wanted names, and reports whether there may be any.
func (w *Wanted) narrow(ix *archive.Index, selection filter.Selection) (_ filter.Selection, some bool, _ error) {
	for _, set := range []*match.Set{&w.Names, &w.JA4s, w.listed} {
		if !set.UsesNames() || set.UsesFlows() {
			continue
		}
		var matched match.Match
		domains, fingerprints, complete := set.Keys()
		ids, err := ix.Named(domains, fingerprints, complete, w.deciding(), func(n *names.Names) bool {
			return set.Test(&match.Session{Names: *n}, &matched)
		})
		if len(selection.IDs) > 0 {
			asked := slices.Sorted(slices.Values(selection.IDs))
			ids = slices.DeleteFunc(ids, func(id uint64) bool { _, found := slices.BinarySearch(asked, id); return !found })
		}
		selection.IDs = ids
		return selection, len(ids) > 0, err
	}
	return selection, true, nil
}

// indexedRows makes rows of an index's sessions, with their names if those are needed.
func indexedRows(ix *archive.Index, sessions report.Sessions, withNames bool, keep names.Keep) report.Rows {
	return func(yield func(report.Row, error) bool) {
		var reader *index.NameReader
		if withNames {
			reader = ix.Names(keep)
		}
		for s, err := range sessions {
			row := report.Row{Session: s}
			if err == nil && withNames {
				row.Names = new(names.Names)
				*row.Names, err = reader.Of(s.ID)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// settle has an index choose the wanted sessions, if it can. It then returns the
// capture without that wish, a selection of those sessions, and whether there are none.
func (c Capture) settle(ctx context.Context, selection filter.Selection) (_ Capture, _ filter.Selection, none bool) {
	w := &c.runner.Limits.Wanted
	if _, isWhole := ofWholeSessions(selection); w.IsEmpty() || w.searches() || !isWhole {
		return c, selection, false
	}
	chosen, answered := c.chooseByIndex(ctx, selection)
	if !answered {
		return c, selection, false
	}
	w.count(chosen)
	settled := *c.runner
	settled.Limits.Wanted = Wanted{}
	return Capture{&settled, c.task}, onlySessions(selection, chosen.flows), len(chosen.flows) == 0
}
