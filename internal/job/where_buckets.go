package job

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// measureAndTest is the reading in which the tracker measures the buckets. It
// returns whether each bucket, by its number, meets --where.
func (p *pass) measureAndTest(ctx context.Context) (passes []bool, _ error) {
	lister, err := p.bucketLister(ctx)
	if err != nil {
		return nil, err
	}
	source, err := lister.source(ctx, p.Limits.Where.Needs())
	if err != nil {
		return nil, err
	}
	// The lister's steps come first, since the pass's own may replace addresses with pseudonyms.
	o, own := lister.options(source), p.options(source)
	lister.addRows(ctx, &o, p.Limits.Where.Needs())
	finder := &rowFinder{buckets: p.tracking.buckets, listed: lister.tracking.buckets}
	o.Steps = slices.Concat(o.Steps, []split.Step{split.Regroup(own.Group, nil)}, own.Steps, []split.Step{finder})
	o.Edited = own.Edited
	if err := errors.Join(readEarlier(ctx, source, o), lister.identify(ctx, source)); err != nil {
		return nil, err
	}
	rowPasses := make([]bool, lister.tracking.buckets.Len())
	for row, err := range p.Limits.Where.Filter(lister.rows.rows(nil, nil)) {
		if err != nil {
			return nil, err
		}
		rowPasses[row.Number] = true
	}
	for _, number := range finder.rows {
		passes = append(passes, rowPasses[number])
	}
	return passes, nil
}

// bucketLister returns a lister, with its trackers, for the rows by which buckets are tested. They are
// those of the buckets themselves for the columns of groups, and otherwise those of their sessions.
func (p *pass) bucketLister(ctx context.Context) (lister *pass, err error) {
	needs := p.Limits.Where.Needs()
	if needs&needsOfGroups == 0 {
		lister = p.sessionLister()
	} else {
		lister = p.lister(p.task.group)
		if p.Limits.Key != nil { // a group that goes by names knows its sessions by their pseudonyms
			err = lister.nameBuckets(ctx)
		}
	}
	lister.tracking = lister.track(true)
	lister.tracking.numbersSessions = needs&report.NeedsID != 0
	return lister, err
}

// A rowFinder is the step that finds, for each bucket, the listed row that has its first packet.
type rowFinder struct {
	buckets, listed *session.Tracker
	// rows has the number of that row, by the number of the bucket.
	rows []uint32
}

func (f *rowFinder) Apply(batch *session.Batch) {
	listed := f.listed.Marks(batch)
	for _, mark := range f.buckets.Marks(batch) {
		for listed[0].Packet < mark.Packet {
			listed = listed[1:]
		}
		if mark.Began {
			f.rows = append(f.rows, listed[0].Number)
		}
		if len(listed) > 1 && listed[1].Packet == mark.Packet { // its second bucket goes with its second row
			listed = listed[1:]
		}
	}
}
