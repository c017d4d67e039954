package query

import (
	"context"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
)

// A Table is the rows of a source's selected sessions, as its indexes give them.
type Table struct {
	// Rows are in order of ID.
	Rows report.Rows

	source *Source
	// One of these is set: the index of a source that is one file, or the join of several.
	only *open.Indexed
	join *join
}

// Table returns nil if the packets must be read for the rows. The indexes are checked
// beforehand, so that damage in them does not end a list halfway. Origins describes each
// of the source's inputs, or is nil if rows need no origin. A Table must be closed.
func (s *Source) Table(ctx context.Context, selection filter.Selection, needs report.Needs, origins []report.Origin) *Table {
	const indexed = report.NeedsOrigin | report.NeedsBucket | report.NeedsNames | report.NeedsFTP
	if needs&^indexed != 0 || !selection.KeepsWholeSessions() || !s.Options.UsesIndexes(s.Inputs...) {
		return nil
	}
	t := &Table{source: s}
	var err error
	if s.isOneFile() {
		err = t.openOnly(ctx, selection, needs, origins)
	} else {
		t.join, err = s.joinIndexes(ctx, selection, needs)
		if err == nil && needs&report.NeedsNames != 0 {
			err = t.join.findNames(ctx, needs)
		}
		if err == nil && needs&report.NeedsFTP != 0 {
			err = t.join.findFTP(ctx)
		}
		t.Rows = t.join.rows(origins)
	}
	if err != nil {
		noteUnusable(ctx, err)
		return nil
	}
	return t
}

func (t *Table) openOnly(ctx context.Context, selection filter.Selection, needs report.Needs, origins []report.Origin) error {
	ix, err := t.source.openIndex(ctx, t.source.Inputs[0])
	if err != nil {
		return err
	}
	var keep *names.Keep
	if needs&report.NeedsNames != 0 {
		keep = new(needs.Names())
	}
	var origin *report.Origin
	if origins != nil {
		origin = &origins[0]
	}
	t.Rows, err = indexRows(ix.Index, selection, keep, origin)
	if err == nil {
		err = ix.Check(&selection, keep != nil)
	}
	if err != nil {
		ix.Close()
		return err
	}
	t.only = ix
	return nil
}

// Close gives the warnings that a scan would have given, and returns the
// *pcapio.CutError with which it would have ended, if any.
func (t *Table) Close(ctx context.Context) error {
	if store := t.source.store(); store != nil {
		store.WarnOfLosses(ctx)
	}
	if t.only == nil {
		return nil
	}
	defer t.only.Close()
	return t.only.Cut()
}

// indexRows returns the rows of one index's selected sessions. They have names unless keep is nil.
func indexRows(ix *archive.Index, selection filter.Selection, keep *names.Keep, origin *report.Origin) (report.Rows, error) {
	sessions, whole := ix.Sessions(&selection)
	if !whole || keep != nil && !ix.HasNames() {
		return nil, errNeedsPackets
	}
	return func(yield func(report.Row, error) bool) {
		var reader *index.NameReader
		if keep != nil {
			reader = ix.Names(*keep)
		}
		for s, err := range sessions {
			row := report.Row{Session: s, Origin: origin}
			if err == nil && reader != nil {
				row.Names = new(names.Names)
				*row.Names, err = reader.Of(s.ID)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}, nil
}

// eachRow calls use with each of indexRows. The row is valid until use returns.
func eachRow(ix *archive.Index, selection filter.Selection, keep *names.Keep, use func(*report.Row)) error {
	rows, err := indexRows(ix, selection, keep, nil)
	if err != nil {
		return err
	}
	var current report.Row
	for row, err := range rows {
		if err != nil {
			return err
		}
		current = row
		use(&current)
	}
	return nil
}
