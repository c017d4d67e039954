package job

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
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
		o.Indexed, origin = true, ix.Origin
		if !o.Selected {
			var err error
			answered, err = overviewOfIndex(o, ix)
			c.doWithout(err)
			o.Indexed = err == nil
			if answered {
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
	census := report.NewCensus()
	defer census.Close()
	var traffic []index.Traffic
	err = addNames(census, ix, func(s *index.Session) uint64 {
		traffic = append(traffic, s.Total())
		return uint64(len(traffic) - 1)
	}, func(*index.Session) {})
	if err == nil {
		err = o.CountNames(census, func(number uint64) index.Traffic { return traffic[number] })
	}
	if err == nil {
		err = o.Count(conversationsOf(indexedRows(ix, sessions, false, names.Keep{})))
	}
	return err == nil, err
}

// addNames gives a census the names of an index's sessions, each under the number that it is given.
func addNames(census *report.Census, ix *archive.Index, numberOf func(*index.Session) uint64, unfinished func(*index.Session)) error {
	var number uint64
	reader := ix.Names(names.Keep{Pick: func(name string) string {
		census.Add(number, name)
		return ""
	}})
	sessions, _ := ix.Sessions(&filter.Selection{}) // the caller knows that it has them
	for s, err := range sessions {
		if err != nil {
			return err
		}
		number = numberOf(&s)
		names, err := reader.Of(s.ID)
		if err != nil {
			return err
		}
		if names.Unfinished {
			unfinished(&s)
		}
	}
	return nil
}

func conversationsOf(rows report.Rows) report.Conversations {
	return func(yield func(*report.Conversation, error) bool) {
		var c report.Conversation
		for row, err := range rows {
			c = report.Conversation{Flow: row.Flow, Traffic: row.Total()}
			if !yield(&c, err) {
				return
			}
		}
	}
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
	_, err = split.Run(ctx, source, split.Options{Selection: source.Selection, Threads: c.runner.Tuning.Threads}, o.Summary)
	if errors.Join(err, source.Close()) != nil {
		return false
	}
	var origin archive.Origin
	names := &mergedNames{census: report.NewCensus(), unfinished: map[dissect.Flow]uint64{}}
	defer names.census.Close()
	for _, in := range c.task.inputs {
		ix, _ := open.Index(ctx, in.Input, c.runner.openOptions())
		if ix == nil {
			return false
		}
		origin |= ix.Origin
		added := addMerged(o.Summary, names, ix.Index)
		ix.Close()
		if !added {
			return false
		}
	}
	if names.mayBeCut(rows) {
		return false
	}
	o.Remarks = origin.Remarks()
	return o.CountNames(names.census, func(number uint64) index.Traffic { return names.traffic[number] }) == nil && o.Count(conversationsOf(rows)) == nil
}

// mergedNames is what the indexes of merged inputs know of each session's names.
type mergedNames struct {
	census *report.Census
	// traffic has that of each session in all inputs, by its number.
	numbers session.Numberer
	traffic []index.Traffic
	// unfinished has a session's packets in an input that lacks the rest of a message.
	unfinished map[dissect.Flow]uint64
}

// mayBeCut reports whether the rest of such a message may be in another input.
func (n *mergedNames) mayBeCut(merged report.Rows) bool {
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
func addMerged(merge *index.Summary, names *mergedNames, ix *archive.Index) bool {
	summary, err := ix.Summary()
	if err != nil || !ix.HasNames() || !index.AddMerged(merge, summary) {
		return false
	}
	return addNames(names.census, ix, names.count, func(s *index.Session) { names.unfinished[s.Flow.Session()] = s.Total().Packets }) == nil
}

// count adds one input's part of a session to its traffic, and returns its number.
func (n *mergedNames) count(s *index.Session) uint64 {
	number, added := n.numbers.Number(&s.Flow)
	if added {
		n.traffic = append(n.traffic, index.Traffic{})
	}
	n.traffic[number].Packets += s.Total().Packets
	n.traffic[number].Bytes += s.Total().Bytes
	return uint64(number)
}
