package job

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/open"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/report"
)

// describeByIndex reports whether indexes know all that an overview has. If so,
// an error is the one that a scan would end with.
func (c Capture) describeByIndex(ctx context.Context, o *report.Overview) (answered bool, err error) {
	if len(c.task.inputs) > 1 {
		o.Indexed = !o.Selected && c.describeMerged(notice.With(ctx, nil), o) // reading the packets tells of any fault
		return o.Indexed, nil
	}
	var origin archive.Origin
	var ending error
	c.withIndex(ctx, func(ix *archive.Index) {
		if o.Indexed, origin = true, ix.Origin; !o.Selected {
			var err error
			answered, err = overviewOfIndex(o, ix)
			c.doWithout(err)
			if o.Indexed = err == nil; answered {
				ending = ix.Conclude(ctx)
			}
		}
	})
	if !answered {
		return false, nil
	}
	source, err := c.runner.read(notice.With(ctx, nil), c.task, filter.Selection{})
	if err != nil {
		return false, err
	}
	o.Archive, o.Compression, o.Remarks = source.Archive, source.Compression, origin.Remarks()
	noteDamage(o, ending)
	return true, errors.Join(ending, source.Close())
}

// overviewOfIndex reports whether the index knows all that an overview has.
func overviewOfIndex(o *report.Overview, ix *archive.Index) (answered bool, err error) {
	sessions, whole := ix.Sessions(&filter.Selection{})
	if !whole || !ix.HasNames() {
		return false, nil
	}
	if o.Summary, err = ix.Summary(); err != nil {
		return false, err
	}
	err = o.Count(func(yield func(*report.Conversation, error) bool) {
		var c report.Conversation
		for row, err := range indexedRows(ix, sessions, true) {
			if err == nil {
				c = report.Conversation{Flow: row.Flow, Traffic: row.Total(), Names: row.Names.List}
			}
			if !yield(&c, err) {
				return
			}
		}
	})
	return err == nil, err
}

func (c Capture) describeMerged(ctx context.Context, o *report.Overview) bool {
	rows := c.joinedRows(ctx, &filter.Selection{}, 0)
	if rows == nil {
		return false
	}
	// Only a merge knows what becomes of the inputs' interfaces, so one is run that selects no packet.
	t := task{inputs: c.task.inputs, group: group.Sessions()}
	source, err := c.runner.read(ctx, &t, onlySessions(filter.Selection{}, nil))
	if err != nil {
		return false
	}
	o.Summary = new(index.Summary)
	_, err = pipeline.Run(ctx, source, pipeline.Options{Selection: source.Selection, Threads: c.runner.Tuning.Threads}, o.Summary)
	if errors.Join(err, source.Close()) != nil {
		return false
	}
	var origin archive.Origin
	names := mergedNames{map[dissect.Flow][]string{}, map[dissect.Flow]uint64{}}
	for _, in := range c.task.inputs {
		ix, _ := open.Index(ctx, in.Input, c.runner.openOptions())
		if ix == nil {
			return false
		}
		origin |= ix.Origin
		added := addMerged(o.Summary, names, ix.Index)
		if ix.Close(); !added {
			return false
		}
	}
	if names.mayBeCut(rows) {
		return false
	}
	o.Remarks = origin.Remarks()
	for flow, list := range names.lists {
		slices.Sort(list)
		names.lists[flow] = slices.Compact(list)
	}
	return o.Count(func(yield func(*report.Conversation, error) bool) {
		var c report.Conversation
		for row, err := range rows {
			if c = (report.Conversation{Flow: row.Flow, Traffic: row.Total(), Names: names.lists[row.Flow.Session()]}); !yield(&c, err) {
				return
			}
		}
	}) == nil
}

// mergedNames is what the indexes of merged inputs know of each session's names.
type mergedNames struct {
	lists map[dissect.Flow][]string
	// unfinished has a session's packets in an input that lacks the rest of a message.
	unfinished map[dissect.Flow]uint64
}

// mayBeCut reports whether the rest of such a message may be in another input.
func (n mergedNames) mayBeCut(merged report.Rows) bool {
	if len(n.unfinished) == 0 {
		return false
	}
	for row, err := range merged {
		if packets, found := n.unfinished[row.Flow.Session()]; err != nil || found && packets < row.Total().Packets {
			return true
		}
	}
	return false
}

// addMerged takes one input's summary and names, and reports whether it has them.
func addMerged(merge *index.Summary, names mergedNames, ix *archive.Index) bool {
	summary, err := ix.Summary()
	if err != nil || !ix.HasNames() || !index.AddMerged(merge, summary) {
		return false
	}
	sessions, _ := ix.Sessions(&filter.Selection{}) // the join has had them already
	for row, err := range indexedRows(ix, sessions, true) {
		if err != nil {
			return false
		}
		key := row.Flow.Session()
		if len(row.Names.List) > 0 {
			names.lists[key] = append(names.lists[key], row.Names.List...)
		}
		if row.Names.Unfinished {
			names.unfinished[key] = row.Total().Packets
		}
	}
	return true
}
