package index

import (
	"iter"
	"slices"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

const (
	// fragmentReach is how many packets a split looks back and ahead for a
	// first fragment, and dependentReach how far a chain of nested ones can lead.
	fragmentReach  = 1 << 16
	dependentReach = 16 * fragmentReach
	// maxPlanned keeps a plan within 32 MiB.
	maxPlanned = 1 << 20
)

// A Plan says what to read of a capture so that a split gives what it would give
// from the whole.
type Plan struct {
	// Chunks is in capture order, and has every block that is not a packet.
	Chunks []Chunk
	// Selection must still be applied to the chunks' packets.
	Selection filter.Selection
}

// A Query is what a split will ask of a capture.
type Query struct {
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Merged says that the capture is merged with others by time before the
	// selection is applied.
	Merged bool
	// Continued says that it is a stretch of a longer capture, whose other fragments may belong with its own.
	Continued bool
}

// Narrow returns the plan for a query, or nil if a scan does as well.
func (ix *Index) Narrow(q Query) (*Plan, error) {
	if !ix.answers(&q.Selection) {
		return nil, ix.pages.Err
	}
	plan, chunks := &Plan{Selection: q.Selection}, new(sorted.Set)
	for _, alternative := range q.Selection.Alternatives() {
		n := narrowing{Index: ix, selection: alternative}
		if !n.run(&q) {
			return nil, ix.pages.Err
		}
		chunks.Union(n.chunks)
		if len(n.identified) > 0 { // if no session matched, none of its packets is read, and the IDs do no harm
			plan.Selection = plan.Selection.Only(filter.NewSessionSet(n.identified...))
		} else if len(alternative.IDs) > 0 && q.Selection.Added.Len() > 0 {
			return nil, ix.pages.Err
		}
	}
	if count := chunks.Len(); count > min(ix.root.chunks/2, maxPlanned) {
		return nil, ix.pages.Err
	}
	chunks.Union(ix.chunksHolding(blockList))
	if chunks.Len() > maxPlanned {
		return nil, ix.pages.Err
	}
	plan.Chunks = ix.locate(chunks)
	if ix.pages.Err != nil {
		return nil, ix.pages.Err
	}
	return plan, nil
}

// run finds the chunks, or reports that the index cannot.
func (n *narrowing) run(q *Query) bool {
	// At another depth there are other sessions and fragments, and among other captures other numbers.
	ownDepth, alone := q.Tunnel == dissect.TunnelDefault, !q.Merged && !q.Continued
	byID := len(n.selection.IDs) > 0
	byNumber := len(n.selection.Packets) > 0 && !n.selection.IsNothing()
	if !ownDepth && (byID || !alone) || !alone && (byID || byNumber) {
		return false
	}
	if ownDepth {
		n.findSessions()
	}
	if n.sessions == nil && !selectsByPlace(&n.selection) {
		return false
	}
	n.findChunks()
	switch {
	case !ownDepth:
		n.addSurroundings()
	case q.Merged:
		n.addForMerge()
	case q.Continued && n.selection.IsNothing():
		n.addFragmentsAtEnds()
	case q.Continued:
		n.first, n.end = 0, n.root.packets
		n.addFragments(n.root.packets - min(n.root.packets, fragmentReach))
	case n.needsFragments():
		n.addFragments(n.root.packets)
	}
	return true
}

func selectsByPlace(s *filter.Selection) bool {
	return s.Since != nil || s.Until != nil || len(s.Packets) > 0
}

// narrowing is the state of Narrow for one of the alternatives of a selection.
type narrowing struct {
	*Index
	selection filter.Selection

	// sessions has the content lists of the sessions wanted; nil stands for all.
	sessions *sorted.Set
	// fragmented and portless say whether any of them is so.
	fragmented, portless bool
	// elsewhere says that some of them may be wanted for a flow at another depth.
	elsewhere bool
	// identified has their flows if they are selected by ID, since nobody who
	// reads only a part of the capture can count its sessions.
	identified []dissect.Flow

	chunks *sorted.Set
	// The packets from first up to end include all of the wanted times and numbers.
	first, end uint64
}

func (n *narrowing) findSessions() {
	search := search{Index: n.Index}
	wanted := search.condition(&n.selection)
	n.elsewhere = search.matchedElsewhere
	if wanted.test == nil {
		return
	}
	n.sessions = new(sorted.Set)
	for row := range n.matching(wanted) {
		flow := flowAt(row)
		n.sessions.Add(sessionLists + row.At(sessionID))
		n.fragmented = n.fragmented || row.At(sessionFlags)&hasFragments != 0
		n.portless = n.portless || flow.Ports == dissect.NoPorts
		if len(n.selection.IDs) > 0 {
			n.identified = append(n.identified, flow.Session())
		}
	}
}

func (ix *Index) chunksOf(lists sorted.Keys) *sorted.Set {
	chunks := new(sorted.Set)
	ix.pages.Lookup(ix.root.refs[contentSection], lists, ix.root.chunks, chunks)
	return chunks
}

// chunksHolding returns the chunks that hold a kind of record: blockList or fragmentList.
func (ix *Index) chunksHolding(list uint64) *sorted.Set {
	chunks := new(sorted.Set)
	table := contentSection
	if ix.root.present[recordKindSection] {
		table = recordKindSection
	}
	ix.pages.Lookup(ix.root.refs[table], sorted.Ranges{only(list)}, ix.root.chunks, chunks)
	return chunks
}

func (n *narrowing) findChunks() {
	n.first, n.end = 0, n.root.packets
	if n.sessions != nil {
		n.chunks = n.chunksOf(n.sessions)
	}
	if !selectsByPlace(&n.selection) {
		return
	}
	numbers := sorted.Join(keysOf(n.selection.Packets, func(r filter.PacketRange) sorted.Range {
		return sorted.Range{Low: r.First, High: r.Last}
	}))
	placed := new(sorted.Set)
	n.first, n.end = n.root.packets, 0
	for s := range n.spans() {
		if s.hasTimes(&n.selection) && s.hasNumbers(numbers) {
			placed.AddRange(s.firstChunk, s.endChunk)
			n.first = min(n.first, s.firstPacket)
			n.end = s.endPacket
		}
	}
	if n.chunks != nil {
		placed.Intersect(n.chunks)
	}
	n.chunks = placed
}

// needsFragments reports whether it matters that the fragments among the chunks
// find the same first fragments as in a scan. Those of other sessions cannot
// find a wanted one, but if they find none they are taken for sessions without
// ports, which only some selections are sure to reject.
func (n *narrowing) needsFragments() bool {
	s := &n.selection
	namesSessions := len(s.CommunityIDs) == 1 || len(s.IDs) > 0 || s.Sessions.AllHavePorts() || slices.ContainsFunc(s.Required, (*filter.SessionSet).AllHavePorts)
	if !n.fragmented && !n.elsewhere && (len(s.Ports) > 0 || namesSessions && !n.portless) {
		return false
	}
	return n.chunks.Overlaps(n.fragmentChunks())
}

// fragmentChunks returns the chunks that may hold fragments, at the depths that matter.
func (n *narrowing) fragmentChunks() *sorted.Set {
	chunks := n.chunksHolding(fragmentList)
	if n.elsewhere {
		lists := new(sorted.Set)
		for id := range n.withHiddenFragments().All() {
			lists.Add(sessionLists + id)
		}
		chunks.Union(n.chunksOf(lists))
	}
	return chunks
}

// addFragments adds every fragment on which a wanted one may depend.
//
// A lone fragment's wait is limited in bytes, so with gaps it might find a first fragment that a
// scan does not. It therefore needs all that follows it, unless the index has ruled that out. It cannot
// for hidden fragments, nor from the packet openEnded on, whose first fragment may be in another capture.
func (n *narrowing) addFragments(openEnded uint64) {
	if !n.facts.shortWaits || n.elsewhere && n.HidesFragments() {
		openEnded = 0
	}
	fragments := n.fragmentChunks()
	var waitEnds uint64
	for s := range n.spansInReach() {
		if s.flags&hasLoneFragments != 0 && s.endPacket > openEnded {
			waitEnds = s.endPacket + fragmentReach
		}
		for chunk := s.firstChunk; chunk < s.endChunk; chunk++ {
			if s.firstPacket < waitEnds || fragments.Has(chunk) {
				n.chunks.Add(chunk)
			}
		}
	}
}

// addFragmentsAtEnds adds the fragments whose datagram may go on in another capture.
func (n *narrowing) addFragmentsAtEnds() {
	for s := range n.spans() {
		if s.firstPacket < fragmentReach || s.endPacket+fragmentReach > n.root.packets {
			n.addSpans(s)
		}
	}
	n.chunks.Intersect(n.fragmentChunks())
}

// addForMerge adds what the other captures of a merge may bear on. Any fragment
// may belong to a datagram of theirs. A merge numbers its packets without gaps,
// so a lone fragment needs what is before it too. And a packet whose time runs
// backwards is merged by the latest time ahead of it.
func (n *narrowing) addForMerge() {
	n.first, n.end = 0, n.root.packets
	n.addFragments(0)
	n.addPlacesOfBlocks()
	var latest storedSpan
	var recent []storedSpan
	for s := range n.spans() {
		for len(recent) > 0 && recent[0].endPacket+fragmentReach <= s.firstPacket {
			recent = recent[1:]
		}
		recent = append(recent, s)
		if s.flags&hasLoneFragments != 0 {
			n.addSpans(recent...)
			recent = nil
		}
	}
	for s := range n.spans() {
		if s.flags&runsBackwards != 0 && n.chunks.HasAny(s.firstChunk, s.endChunk) {
			n.addSpans(latest, s)
		}
		if s.flags&holdsLatest != 0 {
			latest = s
		}
	}
}

// addPlacesOfBlocks adds the packet in front of each block that a merge keeps
// behind its packet, as it does all but the leading ones and statistics.
func (n *narrowing) addPlacesOfBlocks() {
	// An older index has no flag for them, so any block may be one.
	suspects := new(sorted.Set)
	if !n.root.present[factsSection] {
		if summary, err := n.Summary(); err == nil && summary.Pcapng {
			suspects = n.chunksHolding(blockList)
		}
	}
	var before storedSpan
	for s := range n.spans() {
		if s.flags&hasLateBlocks != 0 || suspects.HasAny(s.firstChunk, s.endChunk) {
			n.addSpans(before, s)
		}
		if s.endPacket > s.firstPacket {
			before = s
		}
	}
}

func (n *narrowing) addSpans(spans ...storedSpan) {
	for _, s := range spans {
		n.chunks.AddRange(s.firstChunk, s.endChunk)
	}
}

// addSurroundings stands in for addFragments where fragments are not indexed.
func (n *narrowing) addSurroundings() {
	for s := range n.spansInReach() {
		n.addSpans(s)
	}
}

func (n *narrowing) spansInReach() iter.Seq[storedSpan] {
	return func(yield func(storedSpan) bool) {
		for s := range n.spans() {
			if n.first < n.end && s.endPacket+dependentReach > n.first && s.firstPacket < n.end+dependentReach && !yield(s) {
				return
			}
		}
	}
}
