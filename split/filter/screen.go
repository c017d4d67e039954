package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A screen rules packets out by what the fast path shows, before they are dissected.
type screen struct {
	// ports has those that pass: a tunnel's, and the selected ones unless another field is set.
	ports *portSet
	// A packet also passes for having one of the networks, or the ports of a session in one of the sets.
	networks *NetworkSet
	sets     []*SessionSet
}

// newScreen goes by one field of the selection. It returns nil if there is none that it can go by.
func (m *Matcher) newScreen(selected []PortRange) *screen {
	s := new(screen)
	switch {
	case m.Ordered():
		return nil
	case m.ports != nil:
		selected = slices.Clip(selected)
	case m.networks != nil:
		s.networks = m.networks
	case len(m.required) > 0:
		s.sets = []*SessionSet{m.required[0]}
	default:
		return nil
	}
	if m.added != nil {
		s.sets = append(s.sets, m.added)
	}
	for _, port := range m.tunnel.Ports() {
		selected = append(selected, PortRange{First: port, Last: port})
	}
	s.ports = newPortSet(selected)
	return s
}

func (s *screen) mayBeInSets(ends *dissect.Ends) bool {
	for _, set := range s.sets {
		if set.mayHave(ends.Ports()) {
			return true
		}
	}
	return false
}

// Screen fills batch.Selected with the packets that need dissecting: all but those
// that the fast path shows to have the wrong ports or addresses. It never rules out
// a fragment or a tunnel, and may always be called concurrently.
func (m *Matcher) Screen(batch *session.Batch) {
	selected := slices.Grow(batch.Selected[:0], len(batch.Packets))[:len(batch.Packets)]
	s, count := m.screen, 0
	if s == nil {
		for i := range selected {
			selected[i] = uint32(i)
		}
		batch.Selected = selected
		return
	}
	ports, networks := s.ports, s.networks
	for i := range batch.Packets {
		packet := &batch.Packets[i]
		frame := packet.Frame()
		ends := dissect.FastEnds(packet.Interface.LinkType, frame)
		if ends == nil || ports.hasEither(ends.Ports()) || dissect.MayBeTeredo(frame) ||
			networks != nil && networks.HasIPv4(ends.Addresses()) || s.mayBeInSets(ends) {
			selected[count] = uint32(i)
			count++
		}
	}
	batch.Selected = selected[:count]
}
