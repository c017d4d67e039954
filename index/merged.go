package index

import "slices"

// AddMerged adds one input's packets to the summary of a merge, which has seen the
// merged blocks and no packet. Inputs that overlap in time must each be in order. It
// reports false if it cannot tell which of the merge's interfaces one of the input's became.
func AddMerged(merge, input *Summary) bool {
	if !input.hasTimeline && input.Packets > 0 || input.InterfaceCount != uint64(len(input.Interfaces)) {
		return false
	}
	for _, own := range input.Interfaces {
		alike := func(i Interface) bool { return i.LinkType == own.LinkType && i.Name() == own.Name() }
		at := slices.IndexFunc(merge.Interfaces, alike)
		if at < 0 || slices.ContainsFunc(merge.Interfaces[at+1:], alike) {
			return false
		}
		merge.Interfaces[at].Packets += own.Packets
	}
	all := &merge.all
	outOfOrder := merge.all.outOfOrder + input.all.outOfOrder
	all.join(&totals{Traffic: input.Traffic, captured: input.CapturedBytes, earliest: input.First, latest: input.Last, timeline: input.all.timeline, tunnelled: input.all.tunnelled})
	all.outOfOrder = outOfOrder
	merge.Traffic = all.Traffic
	merge.CapturedBytes = all.captured
	merge.First = all.earliest
	merge.Last = all.latest
	merge.hasTimeline = true
	merge.lacksTunnelled = merge.lacksTunnelled || input.lacksTunnelled
	merge.Histogram = all.timeline.histogram(merge.Histogram.Bins)
	return true
}
