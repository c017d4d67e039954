package filter

import (
	"slices"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
)

// Screen fills w.Selected with the packets that need dissecting: all but those
// that a glance shows to have the wrong ports or addresses. It never rules out a
// fragment, and may always be called concurrently.
func (m *Matcher) Screen(w *bucket.Window) {
	selected := slices.Grow(w.Selected[:0], len(w.Packets))
	switch {
	case dissect.Depth(m.tunnel) == dissect.TunnelInner || m.Ordered() || m.ports == nil && m.networks == nil:
		selected = selected[:len(w.Packets)]
		for i := range selected {
			selected[i] = uint32(i)
		}
	case m.ports != nil:
		ports := m.ports
		for i, packet := range w.Packets {
			if ends := dissect.Glance(packet.Interface.LinkType, packet.Frame()); ends == nil || ports.hasEither(ends.Ports()) {
				selected = append(selected, uint32(i))
			}
		}
	default:
		for i, packet := range w.Packets {
			if ends := dissect.Glance(packet.Interface.LinkType, packet.Frame()); ends == nil || m.networks.HasIPv4(ends.Addresses()) {
				selected = append(selected, uint32(i))
			}
		}
	}
	w.Selected = selected
}
