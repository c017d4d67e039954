package session

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// batchWork is what the tracker attaches to a batch.
type batchWork struct {
	// marks has one for each lookup until Gather, and then one for each entry.
	marks  []Mark
	shards []shardWork
}

// shardWork is one shard's lookups for a batch, and their results.
type shardWork struct {
	lookups []lookup
	results []result
	// longKeys holds the keys of the lookups that have no short form.
	longKeys []Key
	// times has that of each lookup with an entry, if sessions have parts.
	times []pcapio.Time
	// rowLimit is that of the shard's table after these lookups.
	rowLimit Row
	_        [28]byte // shards write these at the same time, so each has its own cache lines
}

// A lookup is all that a shard needs of most packets, so that it seldom reads the batch.
type lookup struct {
	key           ShortKey
	hash          uint32
	packet, entry uint32
	// swapped says that key has the ends of the entry's key exchanged.
	swapped bool
	// reversed says that the packet goes from the higher end to the lower.
	reversed bool
	// These are set only for an entry, if sessions have parts.
	protocol, tcpFlags uint8
}

// noEntry is the entry of a packet that is looked up only to give its session an ID.
const noEntry = 1<<32 - 1

func (t *Tracker) workOn(b *Batch) *batchWork { return Attached[batchWork](b, t) }

// shardOf uses the hash's high bits, because a shard's table uses the low ones.
func (t *Tracker) shardOf(hash uint32) uint8 {
	return uint8(uint64(hash) * uint64(len(t.shards)) >> 32)
}

// Partition assigns each of a batch's entries to a shard. It may be called for several
// batches at once, in any order.
func (t *Tracker) Partition(b *Batch) {
	work := t.workOn(b)
	work.reset(len(t.shards))
	if t.options.Keyless {
		t.partitionPackets(work, b, 0, uint32(len(b.Packets)))
		return
	}
	byConversation, hasParts := t.keysByConversation(), t.options.HasParts()
	var nextPacket uint32
	var conversation Key
	for i := range b.Entries {
		entry := &b.Entries[i]
		if t.options.IDs && nextPacket < entry.Index {
			t.partitionPackets(work, b, nextPacket, entry.Index)
		}
		nextPacket = entry.Index + 1
		key, hash := &entry.Key, entry.Hash
		swapped := false
		if byConversation && (key.Generation > 0 || key.Flow.Reversed()) { // otherwise it is its conversation's key
			conversation, swapped = key.conversation()
			key, hash = &conversation, conversation.Hash()
		}
		l, mark := t.addLookup(work, hash)
		l.key = work.shards[mark.Shard].shorten(key)
		l.packet, l.entry = entry.Index, uint32(i)
		l.swapped = swapped
		layers := &b.Layers[entry.Index]
		l.reversed = layers.Flow.Reversed()
		mark.Stamp = b.Packets[entry.Index].Stamp()
		if hasParts {
			l.protocol, l.tcpFlags = layers.Flow.Protocol, layers.TCPFlags
			shard := &work.shards[mark.Shard]
			shard.times = append(shard.times, mark.Time())
		}
		mark.Packet, mark.Entry = entry.Index, uint32(i)
	}
	if t.options.IDs {
		t.partitionPackets(work, b, nextPacket, uint32(len(b.Packets)))
	}
}

func (w *batchWork) reset(shards int) {
	if w.shards == nil {
		w.shards = make([]shardWork, shards)
	}
	for i := range w.shards {
		shard := &w.shards[i]
		shard.lookups = shard.lookups[:0]
		shard.longKeys = shard.longKeys[:0]
		shard.times = shard.times[:0]
	}
	w.marks = w.marks[:0]
}

// partitionPackets assigns packets that have no entry to the shards of their sessions.
func (t *Tracker) partitionPackets(work *batchWork, b *Batch, from, to uint32) {
	for packet := from; packet < to; packet++ {
		var l *lookup
		var mark *Mark
		if flow := &b.Layers[packet].Flow; flow.Version == 4 && flow.Ports == dissect.RealPorts {
			key, reversed := shortSessionOf(flow)
			l, mark = t.addLookup(work, key.Hash())
			l.key, l.reversed = key, reversed
		} else {
			var key Key // all that is not IP is one session
			if flow.Version != 0 {
				key.Flow.SetSession(flow)
			}
			l, mark = t.addLookup(work, key.Hash())
			l.key = work.shards[mark.Shard].shorten(&key)
			l.reversed = flow.Reversed()
		}
		entry := uint32(noEntry)
		if t.options.Keyless {
			entry = packet
			mark.Stamp = b.Packets[packet].Stamp()
		}
		l.swapped = false
		l.packet, l.entry = packet, entry
		mark.Packet, mark.Entry = packet, entry
	}
}

// addLookup adds a lookup and a mark, for the caller to fill in place. Building either
// first and then copying it would stall the processor on store forwarding.
func (t *Tracker) addLookup(work *batchWork, hash uint32) (*lookup, *Mark) {
	shard := t.shardOf(hash)
	l := extend(&work.shards[shard].lookups)
	l.hash = hash
	mark := extend(&work.marks)
	mark.Shard = shard
	return l, mark
}

// extend lengthens a slice by one element, which may hold an old value, and returns it.
func extend[T any](list *[]T) *T {
	count := len(*list)
	if count == cap(*list) {
		*list = append(*list, *new(T))
	}
	*list = (*list)[:count+1]
	return &(*list)[count]
}

// shorten returns the key for a lookup, and stores it in longKeys if it is long.
func (w *shardWork) shorten(key *Key) ShortKey {
	short := key.Shorten()
	if short.IsLong() {
		short = LongKeyAt(len(w.longKeys))
		w.longKeys = append(w.longKeys, *key)
	}
	return short
}
