package files

import (
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files/internal/pool"
	"github.com/capsplit/capsplit/split/session"
)

// A runList is one lane's share of a window, as classic pcap needs it.
type runList struct {
	runs     []pool.Run
	longKeys []session.Key
	// only is the interface of all the runs, unless mixed is set.
	only  *pcapio.Interface
	mixed bool
}

func (l *runList) reset() { *l = runList{runs: l.runs[:0], longKeys: l.longKeys[:0]} }

// add takes the packet with this place in a window for a bucket.
func (l *runList) add(w *session.Batch, place uint32, key *session.Key, hash uint32, second bool) {
	packet, short := &w.Packets[place], key.Shorten()
	if packet.Interface == l.only {
		run := &l.runs[len(l.runs)-1]
		if run.Hash == hash && run.First+uint32(run.Count) == place && l.hasKey(run, short, key) && run.Extend(w.Packets[place-1].Record, packet.Record) {
			return
		}
	}
	if short.IsLong() {
		short, l.longKeys = session.LongKeyAt(len(l.longKeys)), append(l.longKeys, *key)
	}
	l.begin(packet, place, short, hash).Second = second
}

// begin starts a run, which is valid until the next call.
func (l *runList) begin(packet *pcapio.Packet, place uint32, key session.ShortKey, hash uint32) *pool.Run {
	if packet.Interface != l.only {
		l.only, l.mixed = packet.Interface, l.only != nil
	}
	count := len(l.runs)
	if count == cap(l.runs) {
		l.runs = append(l.runs, pool.Run{})
	}
	l.runs = l.runs[:count+1]
	run := &l.runs[count]
	run.Key, run.Hash, run.First, run.Second = key, hash, place, false
	run.SetBytes(packet.Record)
	return run
}

func (l *runList) hasKey(run *pool.Run, short session.ShortKey, key *session.Key) bool {
	if run.Key.IsLong() {
		return l.longKeys[run.Key.Place()].Equal(key)
	}
	return run.Key == short
}

// A runMaker deals a window's entries out as runs, to lanes that share the hashes equally.
type runMaker struct {
	lanes uint64
	// sole is set if all packets go to one file, each once.
	sole bool
}

// runsOwner is the owner under which a window has a runList for each lane attached.
var runsOwner byte

// Begin implements split.Digester.
func (m runMaker) Begin(w *session.Batch) {
	lists := session.Attached[[]runList](w, &runsOwner)
	if *lists == nil {
		*lists = make([]runList, m.lanes)
	}
	for i := range *lists {
		(*lists)[i].reset()
	}
}

// Add implements split.Digester.
func (m runMaker) Add(w, part *session.Batch, offset int) {
	lists := *session.Attached[[]runList](w, &runsOwner)
	var soleKey session.Key
	soleKey.Flow.Version = 4 // any key will do, and a short one costs least
	for i := range part.Entries {
		entry := &part.Entries[i]
		place, second := uint32(offset)+entry.Index, i > 0 && part.Entries[i-1].Index == entry.Index
		if !m.sole {
			// This goes by the hash's high bits, because the pool's table uses the low ones.
			lists[uint64(entry.Hash)*m.lanes>>32].add(w, place, &entry.Key, entry.Hash, second)
		} else if !second {
			lists[0].add(w, place, &soleKey, 0, false)
		}
	}
}

// AddShort implements split.Digester.
func (m runMaker) AddShort(w *session.Batch, keys []session.ShortKey, offset int) int {
	lists, packets := *session.Attached[[]runList](w, &runsOwner), w.Packets[offset:][:len(keys)]
	var run *pool.Run
	for i, key := range keys {
		if key.IsLong() {
			return i
		}
		packet := &packets[i]
		if run != nil && run.Key == key && packet.Interface == packets[i-1].Interface && run.Extend(packets[i-1].Record, packet.Record) {
			continue
		}
		hash := key.Hash()
		run = lists[uint64(hash)*m.lanes>>32].begin(packet, uint32(offset+i), key, hash)
	}
	return len(keys)
}

// Digester implements split.DigestingSink.
func (l *lane) Digester() split.Digester {
	if l.format.Type != Pcap {
		return nil
	}
	return runMaker{l.count, l.sole != nil}
}

// runsOf returns the lane's runs of a window. It makes them if the pipeline has not.
func (l *lane) runsOf(w *session.Batch) *runList {
	if session.HasAttached(w, &runsOwner) {
		return &(*session.Attached[[]runList](w, &runsOwner))[l.index]
	}
	l.runs.reset()
	for i := range w.Entries {
		entry := &w.Entries[i]
		second := i > 0 && w.Entries[i-1].Index == entry.Index
		if l.sole == nil && l.owns(entry.Hash) {
			l.runs.add(w, entry.Index, &entry.Key, entry.Hash, second)
		} else if l.sole != nil && !second {
			l.runs.add(w, entry.Index, l.sole, 0, false)
		}
	}
	return &l.runs
}
