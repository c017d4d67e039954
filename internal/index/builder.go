package index

import (
	"cmp"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/column"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/index/sorted"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/table"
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
	// Community IDs. A query then reads the whole session table.
	NoSecondary bool
	// RunPostings is how many postings are sorted at once. 0 means the default,
	// which takes 16 MiB.
	RunPostings int
}

const defaultRunPostings = 1 << 19

// A Builder makes an index of the windows of a split that has group.Sessions,
// the default tunnel depth and no selection. Pages go to the store as they fill,
// so that only the session table grows in memory.
//
// AddBlock and AddPacket are for one goroutine. Commit may run on another.
type Builder struct {
	options  Options
	sessions Collector
	summary  Summary

	// What follows belongs to Commit.
	book           sorted.Book
	root           rootPage
	spans, chunks  *sorted.Writer
	content, outer *sorted.Postings
}

// NewBuilder starts an index.
func NewBuilder(store Store, o Options) *Builder {
	o.RunPostings = cmp.Or(o.RunPostings, defaultRunPostings)
	b := &Builder{options: o, book: sorted.Book{Store: store}}
	b.spans, b.chunks = b.book.Table(spanSchema()), b.book.Table(chunkSchema())
	b.content = b.book.Postings(column.Delta, o.RunPostings)
	b.outer = b.book.Postings(column.Delta, o.RunPostings)
	return b
}

// AddBlock takes the next block of the capture.
func (b *Builder) AddBlock(block *pcapio.Block) { b.summary.addBlock(block) }

// Expect says which packets come next, so that their sessions can be fetched
// from memory all at once. It heeds the first few dozen.
func (b *Builder) Expect(entries []bucket.Entry) {
	var hashes [table.Lookahead]uint32
	var likely [table.Lookahead]*tally
	entries = entries[:min(len(entries), len(hashes))]
	for i := range entries {
		hashes[i] = entries[i].Hash
	}
	b.sessions.tallies.Expect(hashes[:len(entries)], &likely)
}

// A Note is what a Builder has learnt of a packet.
type Note struct {
	// Member is the number of its session among those of the span, from 0.
	Member   uint32
	ToClient bool
	// Seconds is its time.
	Seconds int64
}

// AddPacket takes the next packet of the capture into a span.
func (b *Builder) AddPacket(span *Span, window *bucket.Window, entry *bucket.Entry) Note {
	packet, layers := window.Packets[entry.Index], &window.Layers[entry.Index]
	when, wireLength := packet.Time(), packet.WireLength()
	if b.summary.Packets > 0 && when.Compare(b.summary.Last) < 0 {
		span.flags |= runsBackwards
	} else {
		span.flags |= holdsLatest
	}
	b.summary.addPacket(packet, when, wireLength)
	id, t, toClient := b.sessions.count(entry, layers, when, wireLength)

	if span.packets++; span.packets == 1 {
		span.earliest, span.latest = when.Seconds, when.Seconds
	}
	span.earliest, span.latest = min(span.earliest, when.Seconds), max(span.latest, when.Seconds)
	if layers.Fragment != 0 {
		t.fragments = true
	}
	if layers.Fragment&dissect.LaterFragment != 0 && layers.Flow.Ports == dissect.NoPorts {
		span.flags |= hasLoneFragments
	}
	if layers.Fragment != 0 || layers.OuterIP != layers.IP {
		addOutermost(span, id, packet, layers)
	}
	return Note{span.enrol(id, t), toClient, when.Seconds}
}

// addOutermost notes what a packet's outermost header has and its session's row
// lacks, since a selection matches either.
func addOutermost(span *Span, id table.ID, packet pcapio.Packet, layers *dissect.Layers) {
	session, hosts := &layers.Flow, layers.Hosts(packet.Frame())
	for _, address := range [...]*dissect.Addr{&hosts.Src, &hosts.Dst} {
		if hosts.Version != session.Version || *address != session.Src && *address != session.Dst {
			span.addOuter(outerKey{addressKey(hosts.Version, address), id})
		}
	}
	var outer dissect.Layers
	dissect.Dissect(packet.Interface.LinkType, packet.Frame(), dissect.TunnelOuter, &outer)
	if outer.Flow.Protocol != session.Protocol {
		span.addOuter(outerKey{outerProtocolKeys + uint64(outer.Flow.Protocol), id})
	}
}

// Commit adds the next span to the index, and empties it.
func (b *Builder) Commit(span *Span) {
	first := b.root.chunks
	b.spans.Add(first, uint64(len(span.chunks)), b.root.packets, span.packets, uint64(span.earliest), uint64(span.latest), span.flags)
	for i, chunk := range span.chunks {
		b.chunks.Add(first+uint64(i), chunk.Offset, chunk.Length, chunk.Part, chunk.FirstPacket)
	}
	b.content.Reserve(len(span.postings))
	for _, p := range span.postings {
		b.content.Add(p.list, first+uint64(p.chunk))
	}
	for _, outer := range span.outerList {
		b.outer.Add(outer.key, uint64(outer.session))
	}
	b.root.chunks += uint64(len(span.chunks))
	b.root.packets += span.packets
	span.reset()
}

// Finish stores the rest of the index, once every span is committed.
func (b *Builder) Finish() Root {
	b.root.sessions = uint64(b.sessions.len())
	b.root.set(spanSection, b.spans.Finish())
	b.root.set(chunkSection, b.chunks.Finish())
	b.root.set(outerSection, b.outer.Finish())
	b.root.set(contentSection, b.content.Finish())
	b.root.set(sessionSection, b.storeSessions())
	if !b.options.NoSecondary {
		b.storeSecondary(b.content)
	}
	b.root.set(summarySection, b.book.Put(b.summary.encode()))
	return Root(b.book.Put(b.root.encode()))
}

func (b *Builder) storeSessions() sorted.Ref {
	rows := b.book.Table(sessionSchema())
	for id := range b.root.sessions {
		row := b.sessions.tallies.Value(table.ID(id)).row(id)
		rows.Add(row[:]...)
	}
	return rows.Finish()
}

// storeSecondary writes the secondary indexes in turn, all through one Postings.
func (b *Builder) storeSecondary(postings *sorted.Postings) {
	b.root.hashBits = hashBitsFor(min(b.sessions.len(), b.options.RunPostings))
	postings.Reserve(2 * b.sessions.len())
	for s := addressSection; s < sections; s++ {
		var keys []uint64
		var recent recentKeys
		for id := range b.root.sessions {
			shelf := id / shelfSessions
			keys = b.root.appendKeys(keys[:0], s, &b.sessions.tallies.Value(table.ID(id)).flow)
			for _, key := range keys {
				if recent.add(key, shelf) {
					postings.Add(key, shelf)
				}
			}
		}
		b.root.set(s, postings.Finish())
	}
}

// appendKeys appends the keys under which a secondary index posts a session.
func (r *rootPage) appendKeys(keys []uint64, s section, flow *dissect.Flow) []uint64 {
	switch {
	case s == portSection && flow.Ports == dissect.NoPorts:
		keys = append(keys, noPortsKey)
	case flow.Version == 0:
	case s == addressSection:
		keys = append(keys, addressKey(flow.Version, &flow.Src), addressKey(flow.Version, &flow.Dst))
	case s == portSection && flow.Ports == dissect.RealPorts:
		keys = append(keys, uint64(flow.SrcPort), uint64(flow.DstPort))
	case s == protocolSection:
		keys = append(keys, uint64(flow.Protocol))
	case s == hashSection:
		digest := flow.CommunityID()
		keys = append(keys, hashKey(digest[:], r.hashBits))
	}
	return keys
}

// recentKeys catches most repeats of a key on one shelf before they are sorted.
type recentKeys [256]struct{ key, shelfPlusOne uint64 }

func (r *recentKeys) add(key, shelf uint64) (added bool) {
	slot := &r[byte(key)]
	added = slot.key != key || slot.shelfPlusOne != shelf+1
	slot.key, slot.shelfPlusOne = key, shelf+1
	return added
}
