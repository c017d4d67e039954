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
	Span Span
}

// A Match says which indicators of a Set a session hits. It holds the keys that were hit and not
// their indicators, since thousands of URLs may share one host.
type Match struct {
	keys []chain
	// events are those with the session's ends, with ports and without. Only
	// some may fit its protocol and span.
	events   [2]chain
	protocol uint8
	span     Span
}

// Clone returns a copy that a later Test does not change.
func (m Match) Clone() Match {
	m.keys = slices.Clone(m.keys)
	return m
}

// Test reports whether any indicator selects a session. It overwrites m, whose memory it reuses.
func (s *Set) Test(session *Session, m *Match) bool {
	*m = Match{keys: m.keys[:0], span: session.Span}
	if session.JA4 != (names.JA4{}) && s.fingerprints != nil {
		m.add(s.fingerprints[session.JA4.Folded()])
	}
	for _, name := range session.List {
		s.testName(name, m)
	}
	if s.UsesFlows() && session.Flow.Version != 0 {
		s.testFlow(session.Flow, m)
	}
	slices.Sort(m.keys)
	m.keys = slices.Compact(m.keys)
	return len(m.keys) > 0 || m.events != [2]chain{}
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
	if s.events == nil {
		return
	}
	m.protocol = flow.Protocol
	for i, hasPorts := range [...]bool{true, false} {
		m.events[i] = s.firstFitting(s.events[endsOf(both[0], both[1], hasPorts)], m)
	}
}

// firstFitting returns the rest of a chain of events, from the first that fits a session.
func (s *Set) firstFitting(events chain, m *Match) chain {
	for events != 0 && !s.details[s.links[events-1].indicator].fits(m.protocol, m.span) {
		events = s.links[events-1].next
	}
	return events
}

// indicators returns the numbers of the indicators of a match, in order and each once.
func (s *Set) indicators(m *Match) (numbers []int32) {
	for _, key := range m.keys {
		for c := key; c != 0; c = s.links[c-1].next {
			numbers = append(numbers, s.links[c-1].indicator)
		}
	}
	for _, events := range m.events {
		for c := events; c != 0; c = s.firstFitting(s.links[c-1].next, m) {
			numbers = append(numbers, s.links[c-1].indicator)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
