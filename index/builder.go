package index

import (
	"cmp"
	"sync/atomic"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Store keeps the pages of an index.
type Store = sorted.Store

// Options describe an index to be built.
type Options struct {
	// NoSecondary leaves out the names, and the indexes of addresses, ports, protocols
	// and Community IDs. A query then reads the whole session table.
	NoSecondary bool
	// RunPostings is how many postings are sorted at once. 0 means the default,
	// which takes 16 MiB.
	RunPostings int
	// Threads is how many cores build it; 0 means all. It does not change the bytes.
	Threads int
}

const (
	defaultRunPostings = 1 << 19
	// heldPages is how many pages of the span and chunk tables are kept until Finish, so
	// that they lie near the root. That covers some GiB of packets.
	heldPages = 256
)

// A Builder indexes the output of a split that runs with its Redissection. Pages go to the
// store as they fill, so that only the sessions take more memory over time.
type Builder struct {
	tracking
	options Options
	// unreliable and outlasted are set by the calls of the Redissection.
	unreliable, outlasted atomic.Bool
	packing               *sessionTables

	// What follows belongs to Commit and Finish.
	pages                sorted.PageWriter
	root                 rootPage
	facts                Facts
	summary              Summary
	spans, chunks        *sorted.Writer
	content, recordKinds *sorted.Postings
	outer, tunnels       *sorted.Postings
}

// NewBuilder starts an index.
func NewBuilder(store Store, o Options) *Builder {
	o.RunPostings = cmp.Or(o.RunPostings, defaultRunPostings)
	b := &Builder{tracking: newTracking(o), options: o, pages: sorted.PageWriter{Store: store}}
	b.spans = b.pages.Table(spanSchema(), heldPages)
	b.chunks = b.pages.Table(chunkSchema(), heldPages)
	b.content = b.pages.Postings(o.RunPostings)
	b.outer = b.pages.Postings(o.RunPostings)
	b.tunnels = b.pages.Postings(o.RunPostings)
	b.recordKinds = b.pages.Postings(o.RunPostings)
	return b
}

// Commit adds the next span to the index, and empties it. Calls may come from
// any goroutine, but one at a time.
func (b *Builder) Commit(span *Span) {
	for i := range span.blocks {
		b.summary.addBlock(&span.blocks[i])
	}
	b.summary.addPackets(&span.Stats.totals)

	stats := &span.Stats
	first := b.root.chunks
	flags := b.noteFacts(stats) | bit(span.lateBlocks)*hasLateBlocks
	b.spans.Add(first, uint64(len(span.Chunks)), b.root.packets, stats.Packets, uint64(stats.earliest.Seconds), uint64(stats.latest.Seconds), flags)
	for i := range span.Chunks {
		row := span.Chunks[i].row(first + uint64(i))
		b.chunks.Add(row[:]...)
	}
	b.content.Reserve(len(span.postings))
	for _, p := range span.postings {
		chunk := first + uint64(p.chunks-1)
		b.content.Add(p.list, chunk)
		if p.list < sessionLists {
			b.recordKinds.Add(p.list, chunk)
		}
	}
	stats.tunnels.post(b.outer, b.tunnels)
	b.root.chunks += uint64(len(span.Chunks))
	b.root.packets += stats.Packets
	span.reset()
}

// noteFacts updates the facts with the packets of the next span, and returns the
// span's flags.
func (b *Builder) noteFacts(stats *PacketStats) (flags uint64) {
	f := &b.facts
	if stats.Packets == 0 {
		return 0
	}
	if b.root.packets == 0 {
		f.Earliest, f.Latest = stats.earliest, stats.earliest
	}
	if stats.outOfOrder > 0 || stats.earliest.Compare(f.Latest) < 0 {
		f.RunsBackwards, flags = true, runsBackwards
	}
	if stats.earliest.Compare(f.Earliest) < 0 {
		f.Earliest = stats.earliest
	}
	if stats.latest.Compare(f.Latest) >= 0 {
		f.Latest = stats.latest
		flags |= holdsLatest
	}
	f.LoneFragments = f.LoneFragments || stats.loneFragments
	f.unknownLinks = f.unknownLinks || stats.unknownLinks
	return flags | bit(stats.loneFragments || stats.tunnels.laterFragments)*hasLoneFragments
}

// Finish stores the rest of the index, once the split has ended and every span
// is committed. What every query reads comes last.
func (b *Builder) Finish() Root {
	b.root.sessions = uint64(b.tracker.Len())
	b.facts.revision = dissect.Revision
	b.facts.unreliable = b.unreliable.Load()
	b.facts.shortWaits = !b.outlasted.Load()
	// Without its sections, an unreliable index is refused by every version.
	if !b.facts.unreliable {
		b.storeSections()
	}
	b.root.set(factsSection, b.pages.Put(b.facts.encode()))
	return Root(b.pages.Put(b.root.encode()))
}

func (b *Builder) storeSections() {
	sessions := b.packSessions()
	b.content.EndRun()
	b.outer.EndRun()
	b.tunnels.EndRun()
	sessions.store()
	b.root.set(chunkSection, b.chunks.Finish())
	b.root.set(spanSection, b.spans.Finish())
	b.root.set(outerSection, b.outer.Finish())
	b.root.set(tunnelSection, b.tunnels.Finish())
	b.root.set(contentSection, b.content.Finish())
	for s, table := range sessions.tables {
		if table != nil {
			b.root.set(section(s), table.Finish())
		}
	}
	b.root.set(recordKindSection, b.recordKinds.Finish())
	b.root.set(summarySection, b.pages.Put(b.summary.encode()))
}
