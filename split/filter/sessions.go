package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A sessionSet holds the sessions that are selected by flow or by number.
type sessionSet struct {
	selected session.Numberer
	// portSums is true at the sum of each selected session's two ports.
	portSums [1 << 16]bool

	// numbered is set if any session is selected by number.
	numbered bool
	// awaited lists, in order, the numbers that no session has had yet. Once it
	// is empty, seen is no longer needed.
	awaited []uint64
	seen    session.Numberer
}

func newSessionSet(ids []uint64, sessions []dissect.Flow) *sessionSet {
	s := &sessionSet{numbered: len(ids) > 0, awaited: slices.Compact(slices.Sorted(slices.Values(ids)))}
	for i := range sessions {
		s.add(&sessions[i])
	}
	return s
}

func (s *sessionSet) add(f *dissect.Flow) {
	s.selected.Number(f)
	s.portSums[f.SrcPort+f.DstPort] = true
}

// number gives a number to each new session, and selects those that are awaited.
func (s *sessionSet) number(packets []dissect.Layers) {
	for i := 0; i < len(packets) && len(s.awaited) > 0; i++ {
		if id, _ := s.seen.Number(&packets[i].Flow); uint64(id) == s.awaited[0] {
			s.add(&packets[i].Flow)
			s.awaited = s.awaited[1:]
		}
	}
	if len(s.awaited) == 0 {
		s.seen = session.Numberer{}
	}
}

func (s *sessionSet) has(f *dissect.Flow) bool {
	// Most packets are ruled out by their ports, which costs less than a hash.
	if !s.portSums[f.SrcPort+f.DstPort] {
		return false
	}
	_, found := s.selected.Find(f)
	return found
}
