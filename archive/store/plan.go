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
	needsSelected need = 1 << iota
	// needsFragments is for the archives on both sides of a datagram that a rotation may have cut.
	needsFragments
	needsBlocks
)

// plan returns what a query needs of each archive, from the catalogue alone.
func (s *Snapshot) plan(q *archive.Query) []need {
	needs := make([]need, len(s.entries))
	mayHaveHosts, done := s.hostsOf(q)
	defer done()
	// At another depth there are other fragments than an index knows of.
	ownDepth := q.Tunnel.Depth() == dissect.TunnelDefault
	has := func(i int, t traits) bool { return !ownDepth || s.entries[i].has(t) }
	// A merge puts a packet whose time runs backwards behind the latest one before it.
	all := q.Selection.IsEmpty() || q.Merged && s.runsBackwards()
	var first uint64
	numbered := true
	for i := range s.entries {
		e := &s.entries[i]
		if e.has(hasMetadata) {
			needs[i] |= needsBlocks
		}
		numbered = numbered && e.has(indexed)
		placed := all || e.hasTimes(&q.Selection) && hasNumbers(&q.Selection, first, e.packets, numbered)
		first += e.packets
		if !placed {
			continue
		}
		if all || mayHaveHosts(e) {
			needs[i] |= needsSelected
		}
		if !has(i, hasLoneFragments) || q.Selection.IsEmpty() {
			continue
		}
		// A lone fragment may get its addresses from a first one next door.
		near := slices.DeleteFunc(s.withinReach(i), func(j int) bool { return !has(j, hasFragments) })
		if needs[i]&needsSelected != 0 || slices.ContainsFunc(near, func(j int) bool { return mayHaveHosts(&s.entries[j]) }) {
			for _, j := range append(near, i) {
				needs[j] |= needsFragments
			}
		}
	}
	return needs
}

// hostsOf returns the test of whether an archive may have the addresses that a query asks for.
func (s *Snapshot) hostsOf(q *archive.Query) (mayHave func(*entry) bool, done func()) {
	if test := selectionTest(&q.Selection); test != nil && q.Tunnel.Depth() == dissect.TunnelDefault {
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

// hasNumbers reports whether some packets may be selected by number. Unless known
// is set, their numbers are only known to be no lower than first.
func hasNumbers(s *filter.Selection, first, packets uint64, known bool) bool {
	return len(s.Packets) == 0 || slices.ContainsFunc(s.Packets, func(r filter.PacketRange) bool {
		return r.Last >= first && r.First != math.MaxUint64 && (!known || r.First < first+packets)
	})
}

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
