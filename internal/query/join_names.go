package query

import (
	"context"
	"strings"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// joinedNames are the names of a join's sessions. Most sessions have the
// same as many others, so each distinct value is kept once.
type joinedNames struct {
	// of goes by the number of a session.
	of       session.Column[*names.Names]
	distinct map[namesKey]*names.Names
}

type namesKey struct {
	app  names.App
	ja4  names.JA4
	list string
}

func (n *joinedNames) set(number session.Row, found *names.Names) {
	key := namesKey{found.App, found.JA4, strings.Join(found.List, "\x00")}
	kept := n.distinct[key]
	if kept == nil {
		kept = &names.Names{App: found.App, JA4: found.JA4}
		if len(found.List) > 0 {
			key.list = strings.Clone(key.list) // it may be a part of a large page
			kept.List = strings.Split(key.list, "\x00")
		}
		n.distinct[key] = kept
	}
	*n.of.At(number) = kept
}

// findNames takes each session's names from the index of its part, and reads the
// packets of only those sessions for which one part cannot tell.
func (j *join) findNames(ctx context.Context, needs report.Needs) error {
	j.names = &joinedNames{distinct: map[namesKey]*names.Names{}}
	for _, stretch := range j.stretches {
		for i := range stretch {
			if !stretch[i].hasSelected {
				continue
			}
			err := j.source.withIndex(ctx, stretch[i].Input, func(ix *archive.Index) error {
				return j.takeNames(ix, stretch[i].position, len(stretch) == 1, needs)
			})
			if err != nil {
				return err
			}
		}
	}
	doubtful := new(filter.SessionSet)
	for _, number := range j.byID {
		if *j.names.of.At(number) == nil {
			doubtful.Add(&j.sessions.At(number).Flow)
		}
	}
	if doubtful.Len() == 0 {
		return nil
	}
	return j.readNames(ctx, j.selection.Only(doubtful), needs.Names())
}

// takeNames sets the names that a part settles. IsAlone says that no other part overlaps it in time.
func (j *join) takeNames(ix *archive.Index, position uint32, isAlone bool, needs report.Needs) error {
	if !ix.HasNames() {
		return nil
	}
	// No later packet changes a session's first protocol or its first name.
	startSettles := isAlone && needs&report.NeedsJA4 != report.NeedsJA4
	keep := needs.Names()
	keep.First = true
	return eachRow(ix, j.selection, &keep, func(row *report.Row) {
		number, _ := j.numbers.Find(&row.Flow)
		s := j.sessions.At(number)
		hasBoth := row.Names.App != names.NoApp && len(row.Names.List) > 0 && !row.Names.Unfinished
		if s.start.position == position && (!s.namesSpan || startSettles && hasBoth) {
			j.names.set(number, row.Names)
		}
	})
}

// readNames sets the names of the selected sessions. With a fault it fails, so that a scan reports it.
func (j *join) readNames(ctx context.Context, selection filter.Selection, keep names.Keep) error {
	sessions := session.New(session.Options{Threads: j.source.Threads})
	analysis := session.NewAnalysis(sessions)
	found := names.Attach(ctx, analysis, names.AnalyserOptions{Keep: keep})
	o := j.source.Options
	o.Selection = selection
	if err := j.read(ctx, o, []split.Step{sessions, analysis}); err != nil {
		return err
	}
	if sessions.Len() != selection.Sessions.Len() { // the store has deleted an archive meanwhile
		return errNeedsPackets
	}
	for _, ref := range sessions.All() {
		number, _ := j.numbers.Find(new(sessions.Flow(ref)))
		j.names.set(number, new(found.Of(ref)))
	}
	return nil
}
