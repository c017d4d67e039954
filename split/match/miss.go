package match

import (
	"cmp"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capsplit/capsplit/pcapio"
)

// A Miss is an event whose ends occur only at another time.
type Miss struct {
	Place Place
	// Logged is the event's time, and Captured is when the nearest connection with its ends began.
	Logged, Captured pcapio.Time

	distance  time.Duration
	indicator int32
}

// misses remembers how close a set's events have come to selecting something, over any number of captures at once.
type misses struct {
	hasHit  atomic.Bool
	mutex   sync.Mutex
	nearest *Miss
}

// Record notes the result of testing a session, for NearestMiss.
func (s *Set) Record(session *Session, isHit bool) {
	if s.misses == nil || s.misses.hasHit.Load() {
		return
	}
	if isHit {
		s.misses.hasHit.Store(true)
	}
	if isHit || len(session.Connections) == 0 {
		return
	}
	for key := range s.shapes.keysOfFlow(session.Flow) {
		s.recordMisses(s.events[key], session.Connections)
	}
	s.recordMisses(s.eventsWithID(session.Flow), session.Connections)
}

// recordMisses considers the events just before and just after each connection.
func (s *Set) recordMisses(events eventList, connections []Connection) {
	s.misses.mutex.Lock()
	defer s.misses.mutex.Unlock()
	for _, c := range connections {
		next := sort.Search(len(events), func(i int) bool { return events[i].from.Compare(c.First) > 0 })
		for _, e := range events[max(0, next-1):min(len(events), next+1)] {
			miss := Miss{s.places[e.indicator], e.from, c.First, c.distanceTo(e.from), e.indicator}
			if s.misses.nearest == nil || miss.compare(s.misses.nearest) < 0 {
				s.misses.nearest = new(miss)
			}
		}
	}
}

// compare breaks ties, so that the order in which sessions are tested does not matter.
func (m *Miss) compare(other *Miss) int {
	return cmp.Or(cmp.Compare(m.distance, other.distance), cmp.Compare(m.indicator, other.indicator), m.Captured.Compare(other.Captured))
}

// NearestMiss returns the event that was closest in time to a session with its ends.
// It returns nil if there was none, or if the set has selected anything.
func (s *Set) NearestMiss() *Miss {
	if s == nil || s.misses == nil || s.misses.hasHit.Load() {
		return nil
	}
	s.misses.mutex.Lock()
	defer s.misses.mutex.Unlock()
	return s.misses.nearest
}
