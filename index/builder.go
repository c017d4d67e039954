package index

import (
	"cmp"
	"sync/atomic"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Store keeps the pages of an index, each at a higher offset than the last.
// The page is valid only until AppendPage returns. If a write fails, it is for
// the store to tell its owner.
type Store interface {
	AppendPage(page []byte) (offset int64)
}

// Options describe an index to be built.
type Options struct {
	// NoSecondary leaves out the indexes of addresses, ports, protocols and
	// Community IDs, so that a query reads the whole session table, and the names.
	NoSecondary bool
	// RunPostings is how many postings are sorted at once. 0 means the default,
	// which takes 16 MiB.
	RunPostings int
	// Threads is how many cores build it; 0 means all. It does not change the bytes.
	Threads int

	noNames bool
}

const (
	defaultRunPostings = 1 << 19
	// heldPages is how much of the tables of spans and chunks waits for Finish,
	// so that it lies near the root. That is all of them for some GiB of packets.
	heldPages = 256
)

// A Builder makes the index of a split that has its Recapture. Pages go to the
// store as they fill, so that only the sessions grow in memory.
type Builder struct {
	tracking
	options    Options
	unreliable atomic.Bool
	packing    *sessionTables

	// What follows belongs to Commit and Finish.
	book                      sorted.Book
	root                      rootPage
	facts                     Facts
	summary                   Summary
	spans, chunks             *sorted.Writer
	content, outer, landmarks *sorted.Postings
}

// NewBuilder starts an index.
func NewBuilder(store Store, o Options) *Builder {
	o.RunPostings = cmp.Or(o.RunPostings, defaultRunPostings)
	b := &Builder{tracking: newTracking(o), options: o, book: sorted.Book{Store: store}}
	b.spans, b.chunks = b.book.Table(spanSchema(), heldPages), b.book.Table(chunkSchema(), heldPages)
	b.content, b.outer, b.landmarks = b.book.Postings(o.RunPostings), b.book.Postings(o.RunPostings), b.book.Postings(o.RunPostings)
	return b
}

// Commit adds the next span to the index, and empties it. Calls may come from
// any goroutine, but one at a time.
func (b *Builder) Commit(span *Span) {
	for i := range span.blocks {
		b.summary.addBlock(&span.blocks[i])
	}
	b.summary.addPackets(&span.Digest.tally)
	b.addToTables(span)
}

func (b *Builder) addToTables(span *Span) {
	d, first := &span.Digest, b.root.chunks
	flags := b.noteFacts(d) | bit(span.lateBlocks)*hasLateBlocks
	b.spans.Add(first, uint64(len(span.Chunks)), b.root.packets, d.Packets, uint64(d.earliest.Seconds), uint64(d.latest.Seconds), flags)
	for i := range span.Chunks {
		row := span.Chunks[i].row(first + uint64(i))
		b.chunks.Add(row[:]...)
	}
	b.content.Reserve(len(span.postings))
	for _, p := range span.postings {
		chunk := first + uint64(p.chunks-1)
		b.content.Add(p.list, chunk)
		if p.list < sessionLists {
			b.landmarks.Add(p.list, chunk)
		}
	}
	for _, outer := range d.outerList {
		b.outer.Add(outer.key, uint64(outer.session))
	}
	b.root.chunks += uint64(len(span.Chunks))
	b.root.packets += d.Packets
	span.reset()
}

// noteFacts takes the packets of the next span, and returns its flags for them.
func (b *Builder) noteFacts(d *Digest) (flags uint64) {
	f := &b.facts
	if d.Packets == 0 {
		return 0
	}
	if b.root.packets == 0 {
		f.Earliest, f.Latest = d.earliest, d.earliest
	}
	if d.outOfOrder > 0 || d.earliest.Compare(f.Latest) < 0 {
		f.RunsBackwards, flags = true, runsBackwards
	}
	if d.earliest.Compare(f.Earliest) < 0 {
		f.Earliest = d.earliest
	}
	if d.latest.Compare(f.Latest) >= 0 {
		f.Latest, flags = d.latest, flags|holdsLatest
	}
	f.LoneFragments, f.unknownLinks = f.LoneFragments || d.loneFragments, f.unknownLinks || d.unknownLinks
	return flags | bit(d.loneFragments)*hasLoneFragments
}

// Facts returns those of the spans that have been committed.
func (b *Builder) Facts() Facts {
	facts := b.facts
	facts.Packets, facts.Sessions = b.root.packets, b.root.sessions
	return facts
}

// Finish stores the rest of the index, once the split has ended and every span
// is committed. What every query reads comes last.
func (b *Builder) Finish() Root {
	b.root.sessions = uint64(b.tracker.Len())
	b.facts.revision, b.facts.unreliable = dissect.Revision, b.unreliable.Load()
	// Without its sections, an unreliable index is refused by every version.
	if !b.facts.unreliable {
		b.storeSections()
	}
	b.root.set(factsSection, b.book.Put(b.facts.encode()))
	return Root(b.book.Put(b.root.encode()))
}

func (b *Builder) storeSections() {
	sessions := b.packSessions()
	b.content.EndRun()
	b.outer.EndRun()
	sessions.store()
	b.root.set(chunkSection, b.chunks.Finish())
	b.root.set(spanSection, b.spans.Finish())
	b.root.set(outerSection, b.outer.Finish())
	b.root.set(contentSection, b.content.Finish())
	for s, table := range sessions.tables {
		if table != nil {
			b.root.set(section(s), table.Finish())
		}
	}
	b.root.set(landmarkSection, b.landmarks.Finish())
	b.root.set(summarySection, b.book.Put(b.summary.encode()))
}
