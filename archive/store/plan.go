package store

import (
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
)

// A need says what a query needs of an archive.
type need uint8

const (
	// needsSelected is for an archive that may have selected packets.
	needsSelected need = 1 << iota
	// needsFragments is for the archives on both sides of a datagram that a rotation may have cut.
	needsFragments
	// needsBlocks is for metadata that bears on the packets of other archives.
	needsBlocks
)

// An Archive is one of a snapshot's files.
type Archive struct {
	Path string
	Size int64
	// Position is its place among all of the snapshot's archives.
	Position int
	// Unfinished says that it must be read through a Slice. A sealed archive is read like any other.
	Unfinished bool
}

// Archives returns, in order, the archives whose packets may bear on a selection
// at the default tunnel depth. It opens none of them.
func (s *Snapshot) Archives(selection filter.Selection) (archives []Archive) {
	for i, need := range s.plan(&archive.Query{Selection: selection}) {
		if need&(needsSelected|needsFragments) == 0 {
			continue
		}
		e := &s.entries[i]
		archives = append(archives, Archive{Path: s.path(e.name), Size: e.size, Position: i, Unfinished: e.has(unfinished)})
	}
	return archives
}

// plan returns what a query needs of each archive, from the catalogue alone.
func (s *Snapshot) plan(q *archive.Query) []need {
	needs := make([]need, len(s.entries))
	alternative := *q
	for _, alternative.Selection = range q.Selection.Alternatives() {
		s.addNeeds(needs, &alternative)
	}
	return needs
}

func (s *Snapshot) addNeeds(needs []need, q *archive.Query) {
	selection := &q.Selection
	mayHaveHosts, done := s.hostsOf(q)
	defer done()
	// A merge puts a packet whose time runs backwards behind the latest one before it, selected or not.
	needsAll := selection.IsEmpty() || q.Merged && s.runsBackwards()
	// At another depth there are other fragments than an index knows of.
	otherDepth := q.Tunnel != dissect.TunnelDefault
	mayHaveFragments := func(i int) bool { return otherDepth || s.entries[i].has(hasFragments) }

	var packetsBefore uint64
	countsAreKnown := true
	for i := range s.entries {
		e := &s.entries[i]
		if e.has(hasMetadata) {
			needs[i] |= needsBlocks
		}
		countsAreKnown = countsAreKnown && e.has(indexed)
		inRange := needsAll || e.hasTimes(selection) && hasNumbers(selection, packetsBefore, e.packets, countsAreKnown)
		packetsBefore += e.packets
		if !inRange {
			continue
		}
		if needsAll || mayHaveHosts(e) {
			needs[i] |= needsSelected
		}
		if selection.IsEmpty() || !mayHaveFragments(i) {
			continue
		}
		// A fragment gets its flow from a first one, which may be in a neighbouring archive. That
		// holds even if the index found one in this archive, since identifications are used again.
		neighbours := slices.DeleteFunc(s.withinReach(i), func(j int) bool { return !mayHaveFragments(j) })
		if len(neighbours) == 0 {
			continue
		}
		hasHosts := func(j int) bool { return mayHaveHosts(&s.entries[j]) }
		if needs[i]&needsSelected != 0 || slices.ContainsFunc(neighbours, hasHosts) {
			for _, j := range append(neighbours, i) {
				needs[j] |= needsFragments
			}
		}
	}
}

// hostsOf returns the test of whether an archive may have the addresses that a query asks for.
func (s *Snapshot) hostsOf(q *archive.Query) (mayHave func(*entry) bool, done func()) {
	if test := selectionTest(&q.Selection); test != nil && q.Tunnel == dissect.TunnelDefault {
		if file, err := openRegular(filepath.Join(s.dir, hostsFile), os.O_RDONLY); err == nil {
			reader := &hostReader{file: file}
			return func(e *entry) bool { return e.hostBlocks == 0 || test(reader, e) }, func() { file.Close() }
		}
	}
	return func(*entry) bool { return true }, func() {}
}

func (e *entry) hasTimes(s *filter.Selection) bool {
	return (s.Since == nil || e.latest >= s.Since.Seconds) && (s.Until == nil || e.earliest <= s.Until.Seconds)
}

// hasNumbers reports whether a selection may keep some of count packets, whose numbers begin
// at first. Unless isExact is set, the numbers are only known to be no lower than first.
func hasNumbers(s *filter.Selection, first, count uint64, isExact bool) bool {
	overlaps := func(r filter.PacketRange) bool { return r.Last >= first && (!isExact || r.First < first+count) }
	return len(s.Packets) == 0 || !s.IsNothing() && slices.ContainsFunc(s.Packets, overlaps)
}

// runsBackwards reports whether some archive begins before the one before it ends.
func (s *Snapshot) runsBackwards() bool {
	latest := int64(math.MinInt64)
	for i := range s.entries {
		e := &s.entries[i]
		if !e.has(indexed) {
			continue
		}
		if e.earliest < latest {
			return true
		}
		latest = e.latest
	}
	return false
}

// withinReach returns the other archives in which a fragment of this one may have its first fragment.
func (s *Snapshot) withinReach(i int) (near []int) {
	reach, own := int64(split.MaxFragmentTime.Seconds())+1, &s.entries[i]
	apart := func(earlier, later *entry) bool {
		return earlier.latest < later.earliest && uint64(later.earliest-earlier.latest) > uint64(reach)
	}
	for _, step := range [...]int{-1, 1} {
		var between uint64
		for j := i + step; j >= 0 && j < len(s.entries) && between <= split.MaxFragmentPackets; j += step {
			other := &s.entries[j]
			between += other.packets
			if !apart(own, other) && !apart(other, own) {
				near = append(near, j)
			}
		}
	}
	return near
}
