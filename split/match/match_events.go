package match

import "github.com/capsplit/capsplit/pcapio/dissect"

// HasEventsFor reports whether some event has a time, and the ends or the Community ID of a flow.
func (s *Set) HasEventsFor(flow *dissect.Flow) bool {
	if !s.UsesTimes() || flow.Version == 0 {
		return false
	}
	for key := range s.shapes.keysOfFlow(flow) {
		if s.events[key] != nil {
			return true
		}
	}
	return s.eventsWithID(flow) != nil
}

func (s *Set) eventsWithID(flow *dissect.Flow) eventList {
	if s.eventsByID == nil { // which spares a hash
		return nil
	}
	return s.eventsByID[flow.CommunityID()]
}

// findEvents gives a match the events that may be about some connection of a session.
func (s *Set) findEvents(session *Session, m *Match) {
	connections := session.Connections
	if len(connections) == 0 {
		return
	}
	m.connections, m.counted, m.protocol = connections, connections, session.Flow.Protocol
	span := connections[0].union(connections[len(connections)-1].Span)
	add := func(list eventList) {
		if near := list.near(span); len(near) > 0 {
			m.events = append(m.events, near)
		}
	}
	for key := range s.shapes.keysOfFlow(session.Flow) {
		add(s.events[key])
	}
	if withID := s.eventsWithID(session.Flow); len(connections) == 1 {
		m.eventsOfAll = withID
	} else {
		add(withID)
	}
}

// A choice is the connections that one event selects, as the bounds of a slice of them.
type choice struct {
	indicator    int32
	first, limit int
}

// choices yields a choice for each event that selects something. An event may come more than once.
func (m *Match) choices(yield func(choice) bool) {
	for i := range m.eventsOfAll {
		if !yield(choice{m.eventsOfAll[i].indicator, 0, 1}) {
			return
		}
	}
	for _, list := range m.events {
		for i := range list {
			if first, limit := list[i].choose(m.connections, m.protocol); first < limit && !yield(choice{list[i].indicator, first, limit}) {
				return
			}
		}
	}
}

// During returns the spans of the connections that were selected, in order, or nil if the whole session was.
func (m *Match) During() (spans []Span) {
	if len(m.keys) > 0 || len(m.connections) < 2 {
		return nil
	}
	isChosen, count := make([]bool, len(m.connections)), 0
	for c := range m.choices {
		for i := c.first; i < c.limit; i++ {
			if !isChosen[i] {
				isChosen[i] = true
				count++
			}
		}
		if count == len(isChosen) {
			return nil
		}
	}
	for i, chosen := range isChosen {
		if chosen {
			spans = append(spans, m.connections[i].Span)
		}
	}
	return spans
}
