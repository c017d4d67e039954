package job

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/table"
)

// Sessions calls use with a row for each session that has selected packets, in
// order of id. A row describes those packets, but has its id from the whole
// capture. If the input is cut off or damaged, use gets what comes before.
func (s Subject) Sessions(ctx context.Context, selection *filter.Selection, use func(report.Sessions) error) error {
	var scanErr, err error
	scan := sync.OnceValue(func() (rows report.Sessions) {
		rows, scanErr = s.scanSessions(ctx, selection)
		return rows
	})
	answered := false
	s.withIndex(ctx, func(ix *archive.Index) {
		var rows report.Sessions
		if rows, answered = ix.Sessions(selection); answered {
			err = use(s.orElse(rows, scan))
		}
	})
	if !answered && scan() != nil {
		err = use(scan())
	}
	return errors.Join(scanErr, err)
}

// orElse goes on with the rows of a scan, which may be nil, from where an index fails.
func (s Subject) orElse(indexed report.Sessions, scan func() report.Sessions) report.Sessions {
	var tell sync.Once // sorting may run the rows many times
	return func(yield func(index.Session, error) bool) {
		var next uint64
		for session, err := range indexed {
			if err != nil {
				tell.Do(func() { s.doWithout(err) })
				if scanned := scan(); scanned != nil {
					scanned(func(session index.Session, err error) bool { return session.ID < next || yield(session, err) })
				}
				return
			}
			if next = session.ID + 1; !yield(session, nil) {
				return
			}
		}
	}
}

// scanSessions returns nil rows if the input could not be read to its end.
func (s Subject) scanSessions(ctx context.Context, selection *filter.Selection) (report.Sessions, error) {
	source, err := s.runner.open(ctx, s.task, nil)
	if err != nil {
		return nil, err
	}
	var collector index.Collector
	var steps []pipeline.Step
	numbering := &numbering{matcher: selection.Matcher(s.runner.Buckets.Tunnel)}
	if !selection.IsEmpty() {
		steps = append(steps, numbering)
	}
	complete, err := s.scan(ctx, source, steps, &collector)
	if !complete {
		return nil, err
	}
	rows := collected(&collector, numbering.ids)
	if !slices.IsSorted(numbering.ids) {
		rows = report.ByID(rows)
	}
	return rows, err
}

// collected yields a collector's rows, with other ids if there are any.
func collected(collector *index.Collector, ids []table.ID) report.Sessions {
	return func(yield func(index.Session, error) bool) {
		for _, session := range collector.All() {
			if ids != nil {
				session.ID = uint64(ids[session.ID])
			}
			if !yield(session, nil) {
				return
			}
		}
	}
}

// numbering is a step that applies a selection only after it has numbered every session.
type numbering struct {
	matcher  *filter.Matcher
	selected table.Table[bucket.Key, bool]
	// ids has the number of each session, in order of first selected packet.
	ids []table.ID
}

func (n *numbering) Apply(window *bucket.Window) {
	n.matcher.Select(window)
	kept, selected := window.Entries[:0], window.Selected
	for i := range window.Entries {
		entry := &window.Entries[i]
		id, _ := n.selected.Insert(&entry.Key, entry.Hash)
		if len(selected) == 0 || selected[0] != entry.Index {
			continue
		}
		kept, selected = append(kept, *entry), selected[1:]
		if seen := n.selected.Value(id); !*seen {
			*seen, n.ids = true, append(n.ids, id)
		}
	}
	window.Entries = kept
}
