package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A SessionSet is a set of sessions, each named by its flow in either direction. All
// packets without an IP header are one session, whose flow is zero. The zero SessionSet
// is empty. Once it is filled, any number of goroutines may read it.
type SessionSet struct {
	numbers session.Numberer
	flows   []dissect.Flow
	// portSums is true at the sum of each session's two ports.
	portSums [1 << 16]bool
}

// NewSessionSet returns the set of some flows' sessions.
func NewSessionSet(flows ...dissect.Flow) *SessionSet {
	s := new(SessionSet)
	for i := range flows {
		s.Add(&flows[i])
	}
	return s
}

// Add adds a flow's session, unless the set has it.
func (s *SessionSet) Add(f *dissect.Flow) {
	if _, isNew := s.numbers.Number(f); isNew {
		s.flows = append(s.flows, f.Session())
		s.portSums[f.SrcPort+f.DstPort] = true
	}
}

// Has reports whether the set has a flow's session.
func (s *SessionSet) Has(f *dissect.Flow) bool {
	// Most packets are ruled out by their ports, which costs less than a hash.
	if !s.portSums[f.SrcPort+f.DstPort] {
		return false
	}
	_, found := s.numbers.Find(f)
	return found
}

// Flows returns the Flow.Session of each session. The list must not be changed. A nil set has none.
func (s *SessionSet) Flows() []dissect.Flow {
	if s == nil {
		return nil
	}
	return s.flows
}

// Len returns the number of sessions. A nil set has none.
func (s *SessionSet) Len() int { return len(s.Flows()) }

// An idResolver finds the sessions that have some IDs, by numbering sessions as their packets come.
type idResolver struct {
	resolved SessionSet
	// awaited has, in order, the IDs that no session has had yet. Once it is empty, seen is freed.
	awaited []uint64
	seen    session.Numberer
}

func newIDResolver(ids []uint64) *idResolver {
	return &idResolver{awaited: slices.Compact(slices.Sorted(slices.Values(ids)))}
}

// see takes the next packets of the capture, selected or not.
func (r *idResolver) see(packets []dissect.Layers) {
	for i := 0; i < len(packets) && len(r.awaited) > 0; i++ {
		if id, _ := r.seen.Number(&packets[i].Flow); uint64(id) == r.awaited[0] {
			r.resolved.Add(&packets[i].Flow)
			r.awaited = r.awaited[1:]
		}
	}
	if len(r.awaited) == 0 {
		r.seen = session.Numberer{}
	}
}
