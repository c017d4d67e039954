package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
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
	longKeys []Key
	// rows is how many the shard had after these probes.
	rows Row
	_    [52]byte // shards write their hands at once, so each has its own cache lines
}

// A probe is all that a shard needs of most packets, so that it seldom reads the window.
type probe struct {
	key           ShortKey
	hash          uint32
	packet, entry uint32
	// turned says that key is that of the entry's opposite direction.
	turned bool
	// reversed says that the packet goes from the higher end to the lower.
	reversed bool
}

// noEntry marks a packet that is only numbered.
const noEntry = 1<<32 - 1

func (t *Tracker) work(w *Batch) *work { return Attached[work](w, t) }

// shardOf goes by the hash's high bits, because the table uses the low ones.
func (t *Tracker) shardOf(hash uint32) uint8 {
	return uint8(uint64(hash) * uint64(len(t.shards)) >> 32)
}

// Deal shares a window's entries out among the shards. Windows may be dealt in any order, and at once.
func (t *Tracker) Deal(w *Batch) {
	k := t.work(w)
	if k.hands == nil {
		k.hands = make([]hand, len(t.shards))
	}
	for i := range k.hands {
		k.hands[i].probes, k.hands[i].longKeys = k.hands[i].probes[:0], k.hands[i].longKeys[:0]
	}
	k.marks = k.marks[:0]
	if t.options.Keyless {
		t.dealPackets(k, w, 0, uint32(len(w.Packets)))
		return
	}
	var next uint32
	var conversation Key
	for i := range w.Entries {
		entry := &w.Entries[i]
		if t.options.IDs && next < entry.Index {
			t.dealPackets(k, w, next, entry.Index)
		}
		next = entry.Index + 1
		key, hash, turned := &entry.Key, entry.Hash, false
		if t.options.cuts() {
			conversation, turned = t.conversationOf(key)
			if turned || key.Generation > 0 {
				key, hash = &conversation, conversation.Hash()
			}
		}
		p, mark := t.deal(k, hash)
		p.key, p.packet, p.entry = k.hands[mark.Shard].shorten(key), entry.Index, uint32(i)
		p.turned, p.reversed = turned, w.Layers[entry.Index].Flow.Reversed()
		mark.Stamp, mark.Entry, mark.Packet = w.Packets[entry.Index].Stamp(), uint32(i), entry.Index
	}
	if t.options.IDs {
		t.dealPackets(k, w, next, uint32(len(w.Packets)))
	}
}

// dealPackets deals out packets that have no entry, by their sessions.
func (t *Tracker) dealPackets(k *work, w *Batch, from, to uint32) {
	for packet := from; packet < to; packet++ {
		var p *probe
		var mark *Mark
		if flow := &w.Layers[packet].Flow; flow.Version == 4 && flow.Ports == dissect.RealPorts {
			key, reversed := ShortSessionOf(flow)
			p, mark = t.deal(k, key.Hash())
			p.key, p.reversed = key, reversed
		} else {
			var key Key // all that is not IP is one session
			if flow.Version != 0 {
				key.Flow.SetSession(flow)
			}
			p, mark = t.deal(k, key.Hash())
			p.key, p.reversed = k.hands[mark.Shard].shorten(&key), flow.Reversed()
		}
		entry := uint32(noEntry)
		if t.options.Keyless {
			entry, mark.Stamp = packet, w.Packets[packet].Stamp()
		}
		p.packet, p.entry, p.turned, mark.Packet, mark.Entry = packet, entry, false, packet, entry
	}
}

// deal adds a probe and a mark, for the caller to fill in where they lie. To build
// either and then copy it would make the processor wait for its own small stores.
func (t *Tracker) deal(k *work, hash uint32) (*probe, *Mark) {
	shard := t.shardOf(hash)
	p, mark := another(&k.hands[shard].probes), another(&k.marks)
	p.hash, mark.Shard = hash, shard
	return p, mark
}

// another adds an element of any content to a list.
func another[T any](list *[]T) *T {
	count := len(*list)
	if count == cap(*list) {
		*list = append(*list, *new(T))
	}
	*list = (*list)[:count+1]
	return &(*list)[count]
}

// shorten returns what a probe of this hand holds for a key.
func (h *hand) shorten(key *Key) ShortKey {
	short := key.Shorten()
	if short.IsLong() {
		short, h.longKeys = LongKeyAt(len(h.longKeys)), append(h.longKeys, *key)
	}
	return short
}

func (o *Options) cuts() bool { return o.Idle > 0 || o.Reuse }

// conversationOf returns the key under which a bucket's parts, and both of its
// directions, share their state.
func (t *Tracker) conversationOf(key *Key) (conversation Key, turned bool) {
	conversation = *key
	if !t.options.cuts() {
		return conversation, false
	}
	conversation.Generation = 0
	hasTwoEnds := key.Flow.Ports != dissect.NoPorts || key.Flow.Dst != dissect.Addr{}
	turned = hasTwoEnds && key.Flow.Reversed()
	if turned {
		conversation.Flow.SetSession(&key.Flow)
	}
	return conversation, turned
}
