package job

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/session"
)

// choosesAmongRows reports whether a list can be of all sessions at first, and then
// drop those that are not wanted. That spares a reading, and the copy of a stream.
func (c Capture) choosesAmongRows(selection filter.Selection) bool {
	r := c.runner
	_, isWhole := ofWholeSessions(selection)
	return !r.Limits.Wanted.IsEmpty() && isWhole && c.task.store() == nil && r.Buckets.Group == "" && !r.Buckets.cuts() && !r.ListsBuckets() &&
		r.Limits.Key == nil && !r.Limits.WholeSessions && !r.Limits.measuresBuckets()
}

// listWanted is List for a job that choosesAmongRows.
func (c Capture) listWanted(ctx context.Context, selection filter.Selection, needs report.Needs, use func(report.Rows) error) error {
	w, everything := &c.runner.Limits.Wanted, *c.runner
	everything.Limits.Wanted = Wanted{}
	if w.usesNames() {
		everything.Limits.Wanted.pickForRows = w.deciding().Pick
		needs |= report.NeedsApp
	}
	var searches contents
	var sessions *session.Tracker
	scan, err := Capture{&everything, c.task}.Scan(ctx, selection, needs, func(analysis *session.Analysis) {
		searches, sessions = c.runner.attachSearches(analysis), analysis.Tracker()
	})
	if scan == nil {
		return err
	}
	var next candidate
	var matched match.Match
	wanted := make([]bool, sessions.Len())
	for row, rowErr := range scan.Rows {
		if rowErr != nil {
			return errors.Join(err, rowErr)
		}
		if !searches.has(sessions.At(uint32(row.Number))) || !w.accepts(&next.setRow(&row).Session, &matched) {
			continue
		}
		wanted[row.Number] = true
		if w.tally != nil {
			w.tally.Add(&matched, next.packets, next.Span)
		}
	}
	rows := scan.maker.rows(scan.maker.byID(), nil)
	return errors.Join(err, use(func(yield func(report.Row, error) bool) {
		rows(func(row report.Row, err error) bool { return !wanted[row.Number] || yield(row, err) })
	}))
}

// listNone is List once the index has shown that no session is wanted.
func (c Capture) listNone(ctx context.Context, use func(report.Rows) error) error {
	err := use(func(func(report.Row, error) bool) {})
	c.withIndex(ctx, func(ix *archive.Index) { err = errors.Join(err, ix.Conclude(ctx)) })
	return err
}
