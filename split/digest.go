package split

import (
	"sync"

	"github.com/capsplit/capsplit/split/session"
)

// A DigestingSink needs only a digest of a batch's entries, such as the runs of adjacent
// packets that go to one bucket. That allows the fast path of a plain split. If a run has
// no steps, and all its sinks have the same Digester, the readers key a few packets at a
// time in scratch space that stays in their core's cache. The sinks then get batches with
// the packets and the digest, and without Layers or Entries.
type DigestingSink interface {
	Sink
	// Digester returns a comparable value, or nil if the sink needs whole batches.
	Digester() Digester
}

// A Digester attaches a digest to a batch. It may be given many batches at once.
type Digester interface {
	// Begin empties the digest.
	Begin(b *session.Batch)
	// Add takes the entries of the next chunk of the batch, whose first packet has the index offset in b.
	Add(b, chunk *session.Batch, offset int)
	// AddShort takes the next packets, from the index offset on, each for the one bucket
	// with its key. It stops at a long key, and returns how many it took.
	AddShort(b *session.Batch, keys []session.ShortKey, offset int) int
	// IgnoresKeys reports whether all packets go to one file, whatever their keys.
	IgnoresKeys() bool
}

// commonDigester returns nil unless all sinks have the same one.
func commonDigester(sinks []Sink) (common Digester) {
	for i, sink := range sinks {
		digesting, ok := sink.(DigestingSink)
		if !ok || i > 0 && digesting.Digester() != common {
			return nil
		}
		common = digesting.Digester()
	}
	return common
}

// chunkPackets makes a chunk's Layers and Entries fit in the first-level cache.
const chunkPackets = 128

// A chunk is scratch space for a few packets of a batch.
type chunk struct {
	session.Batch
	keys [chunkPackets]session.ShortKey
}

var spareChunks = sync.Pool{New: func() any { return new(chunk) }}

// prepareDigest makes a batch's digest, one chunk at a time. It gives up, and reports
// false, if it meets a fragment, since the fragment stage needs the Layers.
func (p *preparer) prepareDigest(b *batch) bool {
	scratch := spareChunks.Get().(*chunk)
	defer func() {
		scratch.Packets, scratch.Numbers = nil, nil
		spareChunks.Put(scratch)
	}()
	p.digester.Begin(&b.Batch)
	b.Layers, b.Selected, b.Entries = b.Layers[:0], b.Selected[:0], b.Entries[:0]
	b.Unclassified = [session.Reasons]uint64{}
	b.written = 0
	for start := 0; start < len(b.Packets); start += chunkPackets {
		if !p.digestChunk(b, scratch, start, min(start+chunkPackets, len(b.Packets))) {
			return false
		}
	}
	return true
}

// digestChunk digests the packets from start to end. It dissects only those that the fast path cannot key.
func (p *preparer) digestChunk(b *batch, scratch *chunk, start, end int) bool {
	if p.fastKeys == nil {
		return p.digestDissected(b, &scratch.Batch, start, end)
	}
	keys := scratch.keys[:end-start]
	p.fastKeys.Keys(b.Packets[start:end], keys)
	for len(keys) > 0 {
		short := p.digester.AddShort(&b.Batch, keys, start)
		b.written += uint64(short)
		start, keys = start+short, keys[short:]

		long := 0
		for long < len(keys) && keys[long].IsLong() {
			long++
		}
		if long > 0 && !p.digestDissected(b, &scratch.Batch, start, start+long) {
			return false
		}
		start, keys = start+long, keys[long:]
	}
	return true
}

// digestDissected dissects and digests the packets from start to end. It reports false if one is a fragment.
func (p *preparer) digestDissected(b *batch, scratch *session.Batch, start, end int) bool {
	scratch.Packets = b.Packets[start:end]
	scratch.First = b.First + uint64(start)
	if len(b.Numbers) > 0 {
		scratch.Numbers = b.Numbers[start:end]
	}
	p.dissect(scratch, b)
	if b.hasFragments() {
		return false
	}
	if len(scratch.Selected) == 0 {
		return true
	}
	p.matcher.Select(scratch)
	p.assign(scratch)
	p.digester.Add(&b.Batch, scratch, start)
	b.written += packetsWithEntry(scratch)
	for reason, count := range scratch.Unclassified {
		b.Unclassified[reason] += count
	}
	return true
}
