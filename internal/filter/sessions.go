package filter

import (
	"hash/maphash"
	"slices"

	"github.com/capsplit/capsplit/internal/dissect"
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
	seen    flowTable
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
	session, hash := s.key(f)
	s.selected.Insert(&session, hash)
	s.portSums[f.SrcPort+f.DstPort] = true
}

func (s *sessionSet) key(f *dissect.Flow) (session dissect.Flow, hash uint32) {
	session = f.Session()
	return session, uint32(maphash.Comparable(s.seed, session))
}

// number gives a number to each new session, and selects those that are awaited.
func (s *sessionSet) number(packets []dissect.Layers) {
	for i := 0; i < len(packets) && len(s.awaited) > 0; i++ {
		session, hash := s.key(&packets[i].Flow)
		if id, _ := s.seen.Insert(&session, hash); uint64(id) == s.awaited[0] {
			s.add(&session)
			s.awaited = s.awaited[1:]
		}
	}
	if len(s.awaited) == 0 {
		s.seen = flowTable{}
	}
}

func (s *sessionSet) has(f *dissect.Flow) bool {
	// Most packets are ruled out by their ports, which costs less than a hash.
	if !s.portSums[f.SrcPort+f.DstPort] {
		return false
	}
	session, hash := s.key(f)
	_, found := s.selected.Find(&session, hash)
	return found
}
