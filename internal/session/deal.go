package session

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
)

// work is the tracker's part of a window.
type work struct {
	// marks has one for each probe until Gather, and then one for each entry.
	marks []Mark
	hands []hand
}

// A hand is the probes of one shard, and what became of each.
type hand struct {
	probes   []probe
	outcomes []outcome
	// longKeys holds, in order, the keys that have no short form.
	longKeys []bucket.Key
	_        [56]byte // shards write their hands at once, so each has its own cache lines
}

// A probe is all that a shard needs of most packets, so that it seldom reads the window.
type probe struct {
	key           bucket.ShortKey
	hash          uint32
	packet, entry uint32
	// turned says that key is that of the entry's opposite direction.
	turned bool
	// reversed says that the packet goes from the higher end to the lower.
	reversed bool
}

// noEntry marks a packet that is only numbered.
const noEntry = 1<<32 - 1

func (t *Tracker) work(w *bucket.Window) *work { return bucket.Attached[work](w, t) }

// shardOf goes by the hash's high bits, because the table uses the low ones.
func (t *Tracker) shardOf(hash uint32) uint8 {
	return uint8(uint64(hash) * uint64(len(t.shards)) >> 32)
}

// Deal shares a window's entries out among the shards. Windows may be dealt in any order, and at once.
func (t *Tracker) Deal(w *bucket.Window) {
	k := t.work(w)
	if k.hands == nil {
		k.hands = make([]hand, len(t.shards))
	}
	for i := range k.hands {
		k.hands[i].probes, k.hands[i].longKeys = k.hands[i].probes[:0], k.hands[i].longKeys[:0]
	}
	k.marks = k.marks[:0]
	var next uint32
	var conversation bucket.Key
	for i := range w.Entries {
		entry := &w.Entries[i]
		if t.options.IDs && next < entry.Index {
			t.dealUnentered(k, w, next, entry.Index)
		}
		next = entry.Index + 1
		key, hash, turned := &entry.Key, entry.Hash, false
		if t.options.cuts() {
			if conversation, turned = t.conversationOf(key); turned || key.Generation > 0 {
				key, hash = &conversation, conversation.Hash()
			}
		}
		p := t.deal(k, key, hash, entry.Index, uint32(i))
		p.turned, p.reversed = turned, w.Layers[entry.Index].Flow.Reversed()
	}
	if t.options.IDs {
		t.dealUnentered(k, w, next, uint32(len(w.Packets)))
	}
}

func (t *Tracker) dealUnentered(k *work, w *bucket.Window, from, to uint32) {
	var key bucket.Key
	for packet := from; packet < to; packet++ {
		key.Flow.SetSession(&w.Layers[packet].Flow)
		t.deal(k, &key, key.Hash(), packet, noEntry)
	}
}

// deal fills in a probe and a mark where they lie. To build either and then copy
// it would make the processor wait for its own small stores.
func (t *Tracker) deal(k *work, key *bucket.Key, hash, packet, entry uint32) *probe {
	shard := t.shardOf(hash)
	h := &k.hands[shard]
	h.probes, k.marks = append(h.probes, probe{}), append(k.marks, Mark{})
	p, mark := &h.probes[len(h.probes)-1], &k.marks[len(k.marks)-1]
	if p.key = bucket.Shorten(key); p.key.IsLong() {
		p.key, h.longKeys = bucket.LongKeyAt(len(h.longKeys)), append(h.longKeys, *key)
	}
	p.hash, p.packet, p.entry = hash, packet, entry
	mark.Entry, mark.Packet, mark.Shard = entry, packet, shard
	return p
}

func (o *Options) cuts() bool { return o.Idle > 0 || o.Reuse }

// conversationOf returns the key under which a bucket's parts, and both of its
// directions, share their state.
func (t *Tracker) conversationOf(key *bucket.Key) (conversation bucket.Key, turned bool) {
	conversation = *key
	if !t.options.cuts() {
		return conversation, false
	}
	conversation.Generation = 0
	hasTwoEnds := key.Flow.Ports != dissect.NoPorts || key.Flow.Dst != dissect.Addr{}
	if turned = hasTwoEnds && key.Flow.Reversed(); turned {
		conversation.Flow.SetSession(&key.Flow)
	}
	return conversation, turned
}
