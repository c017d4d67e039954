package filter

import (
	"hash/maphash"
	"slices"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/session"
	"github.com/capsplit/capsplit/internal/table"
)

type flowTable = table.Table[dissect.Flow, struct{}]

// A sessionSet holds the sessions that are selected by flow or by number.
type sessionSet struct {
	seed     maphash.Seed
	selected flowTable
	// portSums is true at the sum of each selected session's two ports.
	portSums [1 << 16]bool

	// numbered is set if any session is selected by number.
	numbered bool
	// awaited lists, in order, the numbers that no session has had yet. Once it
	// is empty, seen is no longer needed.
	awaited []uint64
	seen    *session.Tracker
	// keyed is the window as seen gets it.
	keyed bucket.Window
}

func newSessionSet(ids []uint64, sessions []dissect.Flow) *sessionSet {
	s := &sessionSet{
		seed:     maphash.MakeSeed(),
		numbered: len(ids) > 0,
		awaited:  slices.Compact(slices.Sorted(slices.Values(ids))),
	}
	for _, flow := range sessions {
		s.add(&flow)
	}
	return s
}

func (s *sessionSet) add(f *dissect.Flow) {
	flow, hash := s.key(f)
	s.selected.Insert(&flow, hash)
	s.portSums[f.SrcPort+f.DstPort] = true
}

func (s *sessionSet) key(f *dissect.Flow) (flow dissect.Flow, hash uint32) {
	flow = f.Session()
	return flow, uint32(maphash.Comparable(s.seed, flow))
}

// number gives a number to each new session, and selects those that are awaited.
func (s *sessionSet) number(w *bucket.Window) {
	if len(s.awaited) == 0 {
		s.seen = nil
		return
	}
	if s.seen == nil {
		s.seen = session.New(session.Options{Threads: 1})
	}
	k := &s.keyed
	k.Packets, k.Layers, k.Entries = w.Packets, w.Layers, k.Entries[:0]
	for i := range w.Packets {
		key := bucket.Key{Flow: w.Layers[i].Flow.Session()}
		k.Entries = append(k.Entries, bucket.Entry{Key: key, Hash: key.Hash(), Index: uint32(i)})
	}
	s.seen.Apply(k)
	for _, mark := range s.seen.Marks(k) {
		if len(s.awaited) > 0 && uint64(mark.Number) == s.awaited[0] {
			s.add(&w.Layers[mark.Packet].Flow)
			s.awaited = s.awaited[1:]
		}
	}
}

func (s *sessionSet) has(f *dissect.Flow) bool {
	// Most packets are ruled out by their ports, which costs less than a hash.
	if !s.portSums[f.SrcPort+f.DstPort] {
		return false
	}
	flow, hash := s.key(f)
	_, found := s.selected.Find(&flow, hash)
	return found
}
