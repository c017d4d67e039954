package match

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// A Place is where an indicator stands among the lists that were read. All count from 1.
type Place struct {
	List, Line int32
	// Item is its position in a JSON array, or 0.
	Item int32
}

func (p Place) String() string {
	text := fmt.Sprintf("list %d line %d", p.List, p.Line)
	if p.Item > 0 {
		text += fmt.Sprintf(" item %d", p.Item)
	}
	return text
}

// Totals are the sums and the span of some sessions.
type Totals struct {
	Sessions, Packets uint64
	Span
}

func (t Totals) plus(other Totals) Totals {
	if t.Sessions == 0 {
		return other
	}
	t.Span = t.union(other.Span)
	t.Sessions += other.Sessions
	t.Packets += other.Packets
	return t
}

// A Hit is what one indicator has selected.
type Hit struct {
	Indicator string
	Place     Place
	Totals
}

// maxPending is how many different matches a Tally adds up before it credits their indicators.
const maxPending = 1 << 12

// A Tally adds up the hits of a Set, over any number of captures at once.
type Tally struct {
	set   *Set
	mutex sync.Mutex
	// pending adds up the sessions that hit the same keys, so that a session
	// costs the same however many indicators share a key.
	pending  map[string]*pendingMatch
	credited map[int32]Totals
}

type pendingMatch struct {
	keys   []chain
	totals Totals
}

// NewTally returns an empty tally of the set's indicators.
func (s *Set) NewTally() *Tally {
	return &Tally{set: s, pending: map[string]*pendingMatch{}, credited: map[int32]Totals{}}
}

// Add counts a session, which has some packets in a span, for each indicator that it hit.
// An event counts only its own connections.
func (t *Tally) Add(m *Match, packets uint64, span Span) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.creditEvents(m)
	session := Totals{1, packets, span}
	keys := make([]byte, 0, 64)
	for _, key := range m.keys {
		keys = binary.AppendUvarint(keys, uint64(key))
	}
	if same := t.pending[string(keys)]; same != nil {
		same.totals = same.totals.plus(session)
		return
	}
	if len(t.pending) == maxPending {
		t.creditPending()
	}
	t.pending[string(keys)] = &pendingMatch{slices.Clone(m.keys), session}
}

func (t *Tally) creditEvents(m *Match) {
	// An event may be found under several keys, and still counts once.
	chosen := map[int32]bool{}
	for c := range m.choices {
		var totals Totals
		for _, connection := range m.counted[c.first:c.limit] {
			if connection.Packets > 0 {
				totals = totals.plus(Totals{1, connection.Packets, connection.Span})
			}
		}
		if totals.Packets > 0 && !chosen[c.indicator] {
			chosen[c.indicator] = true
			totals.Sessions = 1
			t.credited[c.indicator] = t.credited[c.indicator].plus(totals)
		}
	}
}

func (t *Tally) creditPending() {
	for _, p := range t.pending {
		for _, number := range t.set.indicators(p.keys) {
			t.credited[number] = t.credited[number].plus(p.totals)
		}
	}
	clear(t.pending)
}

// Hits returns those of the set's indicators that have any, in the set's order.
func (t *Tally) Hits() (hits []Hit) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.creditPending()
	for _, number := range slices.Sorted(maps.Keys(t.credited)) {
		hits = append(hits, Hit{t.set.texts[number], t.set.places[number], t.credited[number]})
	}
	return hits
}
