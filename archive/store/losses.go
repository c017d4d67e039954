package store

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/filter"
)

// lossesWithin returns the archives after which packets are missing that may have had
// the selection's times. What is missing at the store's end is no loss to read across.
func (s *Snapshot) lossesWithin(selection *filter.Selection) (before []*entry) {
	for i := 1; i < len(s.entries); i++ {
		e, next := &s.entries[i-1], &s.entries[i]
		if !e.has(endsInLoss) && next.number <= e.number+1 {
			continue
		}
		between := entry{earliest: min(e.latest, next.earliest), latest: max(e.latest, next.earliest)}
		if !next.has(indexed) {
			between.earliest, between.latest = min(e.latest, next.seconds()), max(e.latest, next.seconds())
		}
		if between.hasTimes(selection) {
			before = append(before, e)
		}
	}
	return before
}

// warnOfMissing tells of the losses after some archives.
func (s *Snapshot) warnOfMissing(ctx context.Context, before []*entry) {
	// A listing that is made while the oldest archives are deleted can lack any of them.
	before = slices.DeleteFunc(before, func(e *entry) bool {
		_, err := os.Lstat(s.path(e.name))
		return err != nil && !e.has(unfinished)
	})
	if len(before) == 0 {
		return
	}
	places := "after " + before[0].String()
	if len(before) > 1 {
		places += " and in " + units.Counted(uint64(len(before)-1), "other place")
	}
	notice.Warn(ctx, fmt.Sprintf("%s has lost packets %s, so the result may be incomplete: a recorder was killed or ran out of space, "+
		"its input was damaged, or an archive was removed", s.dir, places))
}
