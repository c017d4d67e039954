package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Screen fills batch.Selected with the packets that need dissecting: all but those
// that the fast path shows to have the wrong ports or addresses. It never rules out
// a fragment, and may always be called concurrently.
func (m *Matcher) Screen(batch *session.Batch) {
	selected := slices.Grow(batch.Selected[:0], len(batch.Packets))[:len(batch.Packets)]
	count := 0
	switch {
	case m.tunnel.Depth() == dissect.TunnelInner || m.Ordered() || m.ports == nil && m.networks == nil:
		for ; count < len(selected); count++ {
			selected[count] = uint32(count)
		}
	case m.ports != nil:
		for i := range batch.Packets {
			packet := &batch.Packets[i]
			if ends := dissect.FastEnds(packet.Interface.LinkType, packet.Frame()); ends == nil || m.ports.hasEither(ends.Ports()) {
				selected[count] = uint32(i)
				count++
			}
		}
	default:
		for i := range batch.Packets {
			packet := &batch.Packets[i]
			if ends := dissect.FastEnds(packet.Interface.LinkType, packet.Frame()); ends == nil || m.networks.HasIPv4(ends.Addresses()) {
				selected[count] = uint32(i)
				count++
			}
		}
	}
	batch.Selected = selected[:count]
}
