package match

import (
	"net/netip"
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// A Session is what indicators are tested against.
type Session struct {
	Flow *dissect.Flow
	names.Names
	// Connections are in order of time. They are needed only if Set.HasEventsFor the flow.
	Connections []Connection
}

// A Match says which indicators of a Set a session hits. It holds the keys that were hit and not
// their indicators, since thousands of URLs may share one host.
type Match struct {
	// keys select the whole session.
	keys []chain
	// events have the session's ends and are near it in time. Each may select some of its connections.
	events []eventList
	// eventsOfAll select the session's only connection, whatever their time.
	eventsOfAll eventList
	// counted has what a tally counts of each of the connections.
	connections, counted []Connection
	protocol             uint8
}

// Test reports whether any indicator selects some of a session. It overwrites m, whose memory it reuses.
func (s *Set) Test(session *Session, m *Match) bool {
	*m = Match{keys: m.keys[:0], events: m.events[:0]}
	if session.JA4 != (names.JA4{}) && s.fingerprints != nil {
		m.add(s.fingerprints[session.JA4.Folded()])
	}
	for _, name := range session.List {
		s.testName(name, m)
	}
	if s.UsesFlows() && session.Flow.Version != 0 {
		s.testFlow(session.Flow, m)
		s.findEvents(session, m)
	}
	slices.Sort(m.keys)
	m.keys = slices.Compact(m.keys)
	if len(m.keys) > 0 {
		return true
	}
	for range m.choices {
		return true
	}
	return false
}

func (m *Match) add(key chain) {
	if key != 0 {
		m.keys = append(m.keys, key)
	}
}

func (s *Set) testName(name string, m *Match) {
	for domain := range names.Domains(name) {
		m.add(s.domains[domain])
		if len(domain) < len(name) {
			m.add(s.subdomains[domain])
		}
	}
	for _, pattern := range s.patternList {
		if names.Matches(pattern, name) {
			m.add(s.patterns[pattern])
		}
	}
}

func (s *Set) testFlow(flow *dissect.Flow, m *Match) {
	both := [2]netip.AddrPort{netip.AddrPortFrom(flow.SrcAddr(), flow.SrcPort), netip.AddrPortFrom(flow.DstAddr(), flow.DstPort)}
	for _, end := range both {
		for _, bits := range s.prefixLengths[familyOf(end.Addr())] {
			m.add(s.networks[networkOf(end.Addr(), int(bits))])
		}
		if flow.Ports == dissect.RealPorts {
			m.add(s.services[end])
		}
	}
	if s.communityIDs != nil {
		m.add(s.communityIDs[flow.CommunityID()])
	}
	if s.timeless != nil {
		for key := range s.shapes.keysOfFlow(flow) {
			m.add(s.timeless[key])
		}
	}
}

// indicators returns the numbers of the indicators that have some keys, in order and each once.
func (s *Set) indicators(keys []chain) (numbers []int32) {
	for _, key := range keys {
		for c := key; c != 0; c = s.links[c-1].next {
			numbers = append(numbers, s.links[c-1].indicator)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
