package filter

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A SessionSet is a set of sessions, each named by its flow in either direction. All
// packets without an IP header are one session, whose flow is zero. The zero SessionSet
// is empty. Once it is filled, any number of goroutines may read it.
type SessionSet struct {
	numbers session.Numberer
	flows   []dissect.Flow
	// during has, by number, the spans of the sessions that are in the set only at some times.
	// They are in order, and do not overlap.
	during map[session.Row][]Span
	// communityIDs is made when it is first asked for.
	communityIDs atomic.Pointer[[]dissect.CommunityID]
	// portSums is true at the sum of each session's two ports.
	portSums    [1 << 16]bool
	hasPortless bool
}

// A Span is a stretch of time, with both of its ends.
type Span struct{ First, Last pcapio.Time }

// Cover widens s to include another span.
func (s *Span) Cover(other Span) {
	if other.First.Compare(s.First) < 0 {
		s.First = other.First
	}
	if other.Last.Compare(s.Last) > 0 {
		s.Last = other.Last
	}
}

// NewSessionSet returns the set of some flows' sessions.
func NewSessionSet(flows ...dissect.Flow) *SessionSet {
	s := new(SessionSet)
	for i := range flows {
		s.Add(&flows[i])
	}
	return s
}

func (s *SessionSet) number(f *dissect.Flow) (number session.Row, isNew bool) {
	if number, isNew = s.numbers.Number(f); isNew {
		s.flows = append(s.flows, f.Session())
		s.portSums[f.SrcPort+f.DstPort] = true
		s.hasPortless = s.hasPortless || f.Ports == dissect.NoPorts
		s.communityIDs.Store(nil)
	}
	return number, isNew
}

// Add adds the whole of a flow's session.
func (s *SessionSet) Add(f *dissect.Flow) {
	number, _ := s.number(f)
	delete(s.during, number)
}

// AddDuring adds those packets of a flow's session whose times lie in a span.
func (s *SessionSet) AddDuring(f *dissect.Flow, span Span) {
	number, isNew := s.number(f)
	spans, isPartial := s.during[number]
	if !isNew && !isPartial {
		return
	}
	from := firstReaching(spans, span.First)
	to := from
	for ; to < len(spans) && spans[to].First.Compare(span.Last) <= 0; to++ {
		span.Cover(spans[to])
	}
	if s.during == nil {
		s.during = map[session.Row][]Span{}
	}
	s.during[number] = slices.Replace(spans, from, to, span)
}

// AddSet adds all that another set has, which may be nil.
func (s *SessionSet) AddSet(other *SessionSet) {
	for i := range other.Len() {
		spans, isPartial := other.during[session.Row(i)]
		if !isPartial {
			s.Add(&other.flows[i])
		}
		for _, span := range spans {
			s.AddDuring(&other.flows[i], span)
		}
	}
}

// firstReaching returns the index of the first span that does not end before a time.
func firstReaching(spans []Span, t pcapio.Time) int {
	return sort.Search(len(spans), func(i int) bool { return spans[i].Last.Compare(t) >= 0 })
}

// mayHave rules most packets out by their ports, which costs less than a hash.
func (s *SessionSet) mayHave(srcPort, dstPort uint16) bool { return s.portSums[srcPort+dstPort] }

// Has reports whether the set has any of a flow's session.
func (s *SessionSet) Has(f *dissect.Flow) bool {
	if !s.mayHave(f.SrcPort, f.DstPort) {
		return false
	}
	_, found := s.numbers.Find(f)
	return found
}

// HasPacket reports whether the set has a flow's session at the time of a packet.
func (s *SessionSet) HasPacket(f *dissect.Flow, packet *pcapio.Packet) bool {
	if !s.mayHave(f.SrcPort, f.DstPort) {
		return false
	}
	number, found := s.numbers.Find(f)
	if !found || len(s.during) == 0 {
		return found
	}
	spans, isPartial := s.during[number]
	t := packet.Time()
	at := firstReaching(spans, t)
	return !isPartial || at < len(spans) && spans[at].First.Compare(t) <= 0
}

// AllHavePorts reports whether the set has sessions, and none that a fragment without its first one could be taken for.
func (s *SessionSet) AllHavePorts() bool { return s.Len() > 0 && !s.hasPortless }

// HasOnlyWhole reports whether no session is in the set for only a part of its time. That holds of a nil set.
func (s *SessionSet) HasOnlyWhole() bool { return s == nil || len(s.during) == 0 }

// whole returns a set that has all of each of the sessions.
func (s *SessionSet) whole() *SessionSet {
	if s.HasOnlyWhole() {
		return s
	}
	return NewSessionSet(s.flows...)
}

// span returns the times outside of which the set has no packet, if there are such.
func (s *SessionSet) span() (all Span, isBounded bool) {
	if len(s.during) == 0 || len(s.during) < len(s.flows) {
		return all, false
	}
	all = s.during[0][0]
	for _, spans := range s.during {
		all.Cover(Span{spans[0].First, spans[len(spans)-1].Last})
	}
	return all, true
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

// CommunityIDs returns those of the sessions, sorted. The list is made once for all the indexes of a store.
func (s *SessionSet) CommunityIDs() []dissect.CommunityID {
	if ids := s.communityIDs.Load(); ids != nil {
		return *ids
	}
	ids := make([]dissect.CommunityID, len(s.flows))
	for i := range ids {
		ids[i] = s.flows[i].CommunityID()
	}
	slices.SortFunc(ids, func(a, b dissect.CommunityID) int { return bytes.Compare(a[:], b[:]) })
	s.communityIDs.Store(&ids)
	return ids
}
