package files

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

// A burstList is one writer's share of a batch.
type burstList struct {
	bursts   []pool.Burst
	longKeys []session.Key
	// only is the interface of all the bursts, unless mixed is set.
	only  *pcapio.Interface
	mixed bool
}

func (list *burstList) reset() {
	*list = burstList{bursts: list.bursts[:0], longKeys: list.longKeys[:0]}
}

// add puts the packet at this index of a batch into a bucket. It extends the last burst if
// it can. Second says that this is the packet's second bucket.
func (list *burstList) add(batch *session.Batch, index uint32, key *session.Key, hash uint32, second bool) {
	packet := &batch.Packets[index]
	short := key.Shorten()
	if packet.Interface == list.only {
		burst := &list.bursts[len(list.bursts)-1]
		if burst.Hash == hash && burst.First+uint32(burst.Count) == index && list.hasKey(burst, short, key) &&
			burst.Extend(batch.Packets[index-1].Record, packet.Record) {
			return
		}
	}
	if short.IsLong() {
		short = session.LongKeyAt(len(list.longKeys))
		list.longKeys = append(list.longKeys, *key)
	}
	list.begin(packet, index, short, hash).Second = second
}

// addSole is add for the one file that gets all packets, whatever their keys.
func (list *burstList) addSole(batch *session.Batch, index uint32) {
	packet := &batch.Packets[index]
	if packet.Interface == list.only {
		burst := &list.bursts[len(list.bursts)-1]
		if burst.First+uint32(burst.Count) == index && burst.Extend(batch.Packets[index-1].Record, packet.Record) {
			return
		}
	}
	list.begin(packet, index, session.ShortKey{}, 0)
}

// begin starts a burst, which is valid until the next call.
func (list *burstList) begin(packet *pcapio.Packet, index uint32, key session.ShortKey, hash uint32) *pool.Burst {
	if packet.Interface != list.only {
		list.mixed = list.only != nil
		list.only = packet.Interface
	}
	count := len(list.bursts)
	if count == cap(list.bursts) {
		list.bursts = append(list.bursts, pool.Burst{})
	}
	list.bursts = list.bursts[:count+1]
	burst := &list.bursts[count]
	burst.Key = key
	burst.Hash = hash
	burst.First = index
	burst.Second = false
	burst.SetBytes(packet.Record)
	return burst
}

func (list *burstList) hasKey(burst *pool.Burst, short session.ShortKey, key *session.Key) bool {
	if burst.Key.IsLong() {
		return list.longKeys[burst.Key.Position()].Equal(key)
	}
	return burst.Key == short
}

// A burstSplitter turns a batch's entries into a burstList for each writer. The pipeline
// calls it while the packets are still in the cache of the core that dissected them.
type burstSplitter struct {
	writers uint64
	// sole is set if all packets go to one file, each once.
	sole bool
}

// burstsOwner is the key under which a batch has its burstLists attached.
var burstsOwner byte

// IgnoresKeys implements split.Digester.
func (s burstSplitter) IgnoresKeys() bool { return s.sole }

// Begin implements split.Digester.
func (s burstSplitter) Begin(batch *session.Batch) {
	lists := session.Attached[[]burstList](batch, &burstsOwner)
	if *lists == nil {
		*lists = make([]burstList, s.writers)
	}
	for i := range *lists {
		(*lists)[i].reset()
	}
}

// Add implements split.Digester.
func (s burstSplitter) Add(batch, part *session.Batch, offset int) {
	lists := *session.Attached[[]burstList](batch, &burstsOwner)
	for i := range part.Entries {
		entry := &part.Entries[i]
		index := uint32(offset) + entry.Index
		second := i > 0 && part.Entries[i-1].Index == entry.Index
		if !s.sole {
			// This goes by the hash's high bits, because the pool's table uses the low ones.
			lists[uint64(entry.Hash)*s.writers>>32].add(batch, index, &entry.Key, entry.Hash, second)
		} else if !second {
			lists[0].addSole(batch, index)
		}
	}
}

// AddShort implements split.Digester.
func (s burstSplitter) AddShort(batch *session.Batch, keys []session.ShortKey, offset int) int {
	lists := *session.Attached[[]burstList](batch, &burstsOwner)
	packets := batch.Packets[offset:][:len(keys)]
	var burst *pool.Burst
	for i, key := range keys {
		if key.IsLong() {
			return i
		}
		packet := &packets[i]
		if burst != nil && burst.Key == key && packet.Interface == packets[i-1].Interface && burst.Extend(packets[i-1].Record, packet.Record) {
			continue
		}
		hash := key.Hash()
		burst = lists[uint64(hash)*s.writers>>32].begin(packet, uint32(offset+i), key, hash)
	}
	return len(keys)
}

// burstsOf returns the writer's bursts of a batch. It makes them if the pipeline has not.
func (w *writer) burstsOf(batch *session.Batch) *burstList {
	if session.HasAttached(batch, &burstsOwner) {
		return &(*session.Attached[[]burstList](batch, &burstsOwner))[w.index]
	}
	w.bursts.reset()
	for i := range batch.Entries {
		entry := &batch.Entries[i]
		second := i > 0 && batch.Entries[i-1].Index == entry.Index
		if w.sole == nil && w.owns(entry.Hash) {
			w.bursts.add(batch, entry.Index, &entry.Key, entry.Hash, second)
		} else if w.sole != nil && !second {
			w.bursts.addSole(batch, entry.Index)
		}
	}
	return &w.bursts
}
