package workload

import (
	"cmp"
	"slices"

	"github.com/capsplit/capsplit/bench/internal/report"
)

// item stands for a packet, or for a payload file.
type item struct {
	content uint64 // a hash of its bytes
	record  uint64 // of those with its time, wire length and link type
}

// wanted is an item of the input with the number of copies that a right output has.
type wanted struct {
	item
	least, most uint8
}

func (a item) compare(b item) int {
	if a.content != b.content {
		return cmp.Compare(a.content, b.content)
	}
	return cmp.Compare(a.record, b.record)
}

// compare counts the differences of two multisets, and may reorder both.
func compare(want []wanted, got []item) report.Verdict {
	if sameSums(want, got) {
		return report.Verdict{Kept: int64(len(got))}
	}
	slices.SortFunc(want, func(a, b wanted) int { return a.compare(b.item) })
	slices.SortFunc(got, item.compare)
	var v report.Verdict
	for len(want) > 0 || len(got) > 0 {
		content := lowest(want, got).content
		w := leading(&want, func(x wanted) bool { return x.content == content })
		g := leading(&got, func(x item) bool { return x.content == content })
		compareRecords(w, g, &v)
	}
	return v
}

// sameSums recognises the usual, right output without sorting.
func sameSums(want []wanted, got []item) bool {
	var count int
	var sum item
	for _, w := range want {
		count += int(w.least)
		sum.content += uint64(w.least) * w.content
		sum.record += uint64(w.least) * w.record
	}
	for _, g := range got {
		sum.content -= g.content
		sum.record -= g.record
	}
	return count == len(got) && sum == item{}
}

// compareRecords judges items that all have the same bytes. One with a
// record that the input lacks is an altered copy of one that is missing.
func compareRecords(want []wanted, got []item, v *report.Verdict) {
	var missing, spare, unknown int64
	for len(want) > 0 || len(got) > 0 {
		next := lowest(want, got)
		var least, most int64
		for _, w := range leading(&want, func(x wanted) bool { return x.item == next }) {
			least, most = least+int64(w.least), most+int64(w.most)
		}
		copies := int64(len(leading(&got, func(x item) bool { return x == next })))
		if most == 0 {
			unknown += copies
			continue
		}
		v.Kept += min(copies, most)
		v.Duplicated += max(copies-most, 0)
		missing += max(least-copies, 0)
		spare += max(most-copies, 0)
	}
	altered := min(unknown, spare)
	v.Altered += altered
	v.Lost += max(missing-altered, 0)
	v.Foreign += unknown - altered
}

func lowest(want []wanted, got []item) item {
	if len(got) == 0 || len(want) > 0 && want[0].compare(got[0]) < 0 {
		return want[0].item
	}
	return got[0]
}

// leading removes and returns the elements at the front of a list that match.
func leading[T any](list *[]T, matches func(T) bool) []T {
	n := 0
	for n < len(*list) && matches((*list)[n]) {
		n++
	}
	front := (*list)[:n]
	*list = (*list)[n:]
	return front
}
