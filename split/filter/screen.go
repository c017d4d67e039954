package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/bucket"
)

// Screen fills w.Selected with the packets that need dissecting: all but those
// that a glance shows to have the wrong ports or addresses. It never rules out a
// fragment, and may always be called concurrently.
func (m *Matcher) Screen(w *bucket.Window) {
	selected, count := slices.Grow(w.Selected[:0], len(w.Packets))[:len(w.Packets)], 0
	switch {
	case m.tunnel == dissect.TunnelInner || m.Ordered() || m.ports == nil && m.networks == nil:
		for ; count < len(selected); count++ {
			selected[count] = uint32(count)
		}
	case m.ports != nil:
		ports := m.ports
		for i := range w.Packets {
			selected[count] = uint32(i)
			if ends := dissect.Glance(w.Packets[i].Interface.LinkType, w.Packets[i].Frame()); ends == nil {
				count++
			} else {
				src, dst := ends.Ports()
				count += int(ports[src] | ports[dst])
			}
		}
	default:
		for i := range w.Packets {
			selected[count] = uint32(i)
			if ends := dissect.Glance(w.Packets[i].Interface.LinkType, w.Packets[i].Frame()); ends == nil || m.networks.HasIPv4(ends.Addresses()) {
				count++
			}
		}
	}
	w.Selected = selected[:count]
}
