package index

import (
	"errors"
	"math"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
)

// ErrUnreliable is what Open gives for an index whose own writer found that its
// sessions are not those of a scan.
var ErrUnreliable = errors.New("the sessions in its index may not be those of its packets")

// Facts is what an index knows of the whole capture as soon as it is open.
type Facts struct {
	Packets, Sessions uint64
	// Earliest and Latest are zero if there are no packets.
	Earliest, Latest pcapio.Time
	// RunsBackwards says that some packet's time is before that of an earlier one.
	RunsBackwards bool
	// LoneFragments says that some later fragment did not find its first one.
	LoneFragments bool

	unknownLinks, unreliable bool
	// shortWaits says that no fragment's flow depends on how many bytes come before its first fragment.
	shortWaits bool
	// revision is the dissect.Revision that found the sessions.
	revision int
	// namesRevision is the names.Revision that found their names and protocols, or 0 if the index does not say.
	namesRevision int
}

// These flags of the facts page are part of the format.
const (
	factRunsBackwards = 1 << iota
	factLoneFragments
	factUnknownLinks
	factUnreliable
	factShortWaits
)

func (f *Facts) encode() []byte {
	flags := bit(f.RunsBackwards)*factRunsBackwards | bit(f.LoneFragments)*factLoneFragments |
		bit(f.unknownLinks)*factUnknownLinks | bit(f.unreliable)*factUnreliable | bit(f.shortWaits)*factShortWaits
	return column.AppendNumbers(nil, uint64(f.revision), flags,
		uint64(f.Earliest.Seconds), uint64(f.Earliest.Nanos), uint64(f.Latest.Seconds), uint64(f.Latest.Nanos), names.Revision)
}

// Facts returns what is known of the whole capture without further reading.
func (ix *Index) Facts() Facts { return ix.facts }

func (ix *Index) readFacts() error {
	f := &ix.facts
	ref := ix.root.refs[factsSection]
	f.Packets, f.Sessions = ix.root.packets, ix.root.sessions
	if !ix.root.present[factsSection] {
		return ix.deriveFacts()
	}
	in := column.NewFieldReader(ix.pages.Get(ref))
	f.revision = in.Int(math.MaxInt32)
	flags := in.Number()
	f.Earliest = timeOf(in.Number(), in.Number())
	f.Latest = timeOf(in.Number(), in.Number())
	if len(in.Rest()) > 0 {
		f.namesRevision = in.Int(math.MaxInt32)
	}
	f.RunsBackwards = flags&factRunsBackwards != 0
	f.LoneFragments = flags&factLoneFragments != 0
	f.unknownLinks = flags&factUnknownLinks != 0
	f.shortWaits = flags&factShortWaits != 0
	ix.confirmed = f.revision == dissect.Revision
	if in.Failed() {
		ix.pages.Fail(ref, "the facts in the index are malformed")
	} else if flags&factUnreliable != 0 {
		return ErrUnreliable
	}
	return ix.pages.Err
}

// deriveFacts computes the facts of an index that has no facts page.
func (ix *Index) deriveFacts() error {
	if ix.pages.Err != nil || !ix.root.isComplete() {
		return ix.pages.Err
	}
	summary, err := ix.Summary()
	if err != nil {
		return err
	}
	f := &ix.facts
	f.revision = 1
	f.Earliest = summary.First
	f.Latest = summary.Last
	for s := range ix.spans() {
		f.RunsBackwards = f.RunsBackwards || s.flags&runsBackwards != 0
		f.LoneFragments = f.LoneFragments || s.flags&hasLoneFragments != 0
	}
	return ix.pages.Err
}

// answers reports whether what the index gives for a selection is what a scan gives.
func (ix *Index) answers(selection *filter.Selection) bool {
	chunks, _, err := ix.ChunksToRecheck()
	return len(chunks) == 0 && err == nil && !ix.HidesHeadersFrom(selection)
}

// HidesHeadersFrom reports whether a selection tests headers that some packet's link
// type hides. Only a scan can warn of those packets.
func (ix *Index) HidesHeadersFrom(selection *filter.Selection) bool {
	rest := *selection
	rest.Since = nil
	rest.Until = nil
	rest.Packets = nil
	rest.IDs = nil
	return ix.facts.unknownLinks && !rest.IsEmpty()
}

// ErrOutdated says that an index has other sessions than this dissector finds.
var ErrOutdated = errors.New("another version of capsplit made its index, and understood other protocols")

// ChunksToRecheck returns the chunks whose packets this dissector may see differently
// from the revision that made the index, together with the chunks of all blocks. If there
// are any, the index answers nothing until the caller has read them and called Confirm.
func (ix *Index) ChunksToRecheck() (chunks []Chunk, revision int, err error) {
	revision = ix.facts.revision
	switch {
	case ix.confirmed:
		return nil, revision, nil
	case revision > dissect.Revision:
		return nil, revision, ErrOutdated
	}
	lists := new(sorted.Set)
	for row := range ix.matching((&search{Index: ix}).portless()) {
		if flow := flowAt(row); dissect.MayDiffer(revision, &flow) {
			lists.Add(sessionLists + row.At(sessionID))
		}
	}
	numbers := ix.chunksOf(lists)
	if ix.pages.Err != nil || numbers.Len() == 0 {
		ix.confirmed = ix.pages.Err == nil
		return nil, revision, ix.pages.Err
	}
	numbers.Union(ix.chunksHolding(blockList))
	if numbers.Len() > maxPlanned {
		return nil, revision, ErrOutdated
	}
	return ix.locate(numbers), revision, ix.pages.Err
}

// Confirm records that the packets of ChunksToRecheck are dissected as they were when
// the index was made, and whether any of them has an unknown link type.
func (ix *Index) Confirm(unknownLinks bool) { ix.confirmed, ix.facts.unknownLinks = true, unknownLinks }

// HasFragments reports whether any packet is an IP fragment, or the index cannot say.
func (ix *Index) HasFragments() bool {
	return ix.chunksHolding(fragmentList).Len() > 0 || ix.pages.Err != nil
}
