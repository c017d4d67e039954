package dataset

import (
	"context"
	"math"
	"slices"

	"github.com/capsplit/capsplit/internal/notice"
)

// byTime trains on the earliest rows and tests on the latest. All classes are cut at the
// same times if that gives each its shares. It does not if they were captured at different
// times, and each is then cut on its own. A row is never moved to its twin's split, since
// that would break the order.
func (s *splitter) byTime(ctx context.Context) plan {
	order := s.inOrderOfTime()
	s.findConnections(order)
	chosen := make(plan, s.rows)
	for place, row := range order {
		chosen[row] = s.options.Shares.at(place, len(order))
	}
	byClass := make(plan, s.rows)
	s.cutClasses(byClass, order, func(uint32) bool { return true })
	isByClass := s.shortfall(byClass) < s.shortfall(chosen)
	if isByClass {
		chosen = byClass
	}
	if wasRecut := s.recutRepeating(chosen, order); wasRecut || isByClass {
		notice.Note(ctx, "the classes are spread differently over time, so they are not all split at the same times")
	}
	return s.purge(chosen)
}

// cutClasses gives each class's rows, which are in order of time, their splits. Only the
// rows that count are shared out, and the others go with the one before them.
func (s *splitter) cutClasses(p plan, order []uint32, counts func(row uint32) bool) {
	sizes, seen := make([]int, len(s.labels)), make([]int, len(s.labels))
	for _, row := range order {
		if counts(row) {
			sizes[s.record(int(row)).class]++
		}
	}
	for _, row := range order {
		class := s.record(int(row)).class
		if counts(row) {
			seen[class]++
		}
		p[row] = s.options.Shares.at(max(seen[class]-1, 0), sizes[class])
	}
}

// recutRepeating finds the classes that would lose a whole split, because their late rows
// only repeat early ones. It shares out their different rows instead, if that helps.
func (s *splitter) recutRepeating(p plan, order []uint32) (changed bool) {
	isNew, seen := make([]bool, s.rows), make([]bool, s.rows)
	for _, row := range order {
		isNew[row], seen[s.twins[row]] = !seen[s.twins[row]], true
	}
	recut := make(plan, s.rows)
	s.cutClasses(recut, order, func(row uint32) bool { return isNew[row] })
	before, after := s.count(s.purge(slices.Clone(p))), s.count(s.purge(slices.Clone(recut)))
	for row, r := range s.kept {
		if s.lacking(r.class, after[r.class]) < s.lacking(r.class, before[r.class]) {
			p[row], changed = recut[row], true
		}
	}
	return changed
}

// at returns the split of the row that has a place, from 0, among so many in order.
func (s Shares) at(place, rows int) outcome {
	switch {
	case float64(place) < math.Round(float64(rows)*s.of(train)):
		return train
	case float64(place) < math.Round(float64(rows)*(s.of(train)+s.of(validation))):
		return validation
	}
	return test
}
