package indicator

import (
	"maps"
	"slices"
	"sync"
)

// A Hit is what one indicator has selected.
type Hit struct {
	Indicator         string
	Sessions, Packets uint64
	Span
}

// A Tally adds up the hits of a Set, over any number of captures at once. The zero Tally is empty.
type Tally struct {
	mutex sync.Mutex
	hits  map[int32]*Hit
}

// Add counts a session for each indicator that it hit.
func (t *Tally) Add(indicators []int32, packets uint64, span Span) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.hits == nil {
		t.hits = map[int32]*Hit{}
	}
	for _, number := range indicators {
		hit := t.hits[number]
		if hit == nil {
			hit = &Hit{Span: span}
			t.hits[number] = hit
		}
		if hit.Sessions, hit.Packets = hit.Sessions+1, hit.Packets+packets; span.First.Compare(hit.First) < 0 {
			hit.First = span.First
		}
		if span.Last.Compare(hit.Last) > 0 {
			hit.Last = span.Last
		}
	}
}

// Hits returns those of the set's indicators that have any, in the set's order.
func (t *Tally) Hits(s *Set) (hits []Hit) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, number := range slices.Sorted(maps.Keys(t.hits)) {
		t.hits[number].Indicator = s.texts[number]
		hits = append(hits, *t.hits[number])
	}
	return hits
}
