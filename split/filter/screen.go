package filter

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Screen fills batch.Selected with the packets that need dissecting: all but those
// that the fast path shows to have the wrong ports or addresses. It never rules out
// a fragment or a tunnel, and may always be called concurrently.
func (m *Matcher) Screen(batch *session.Batch) {
	selected := slices.Grow(batch.Selected[:0], len(batch.Packets))[:len(batch.Packets)]
	count := 0
	if m.Ordered() || m.ports == nil && m.networks == nil && len(m.required) == 0 {
		for ; count < len(selected); count++ {
			selected[count] = uint32(count)
		}
		batch.Selected = selected
		return
	}
	for i := range batch.Packets {
		packet := &batch.Packets[i]
		frame := packet.Frame()
		ends := dissect.FastEnds(packet.Interface.LinkType, frame)
		var passes bool
		switch {
		case ends == nil:
			passes = true
		case m.ports != nil:
			passes = m.ports.hasEither(ends.Ports())
		case m.networks != nil:
			passes = m.networks.HasIPv4(ends.Addresses())
		default:
			passes = m.required[0].mayHave(ends.Ports())
		}
		if passes || m.added != nil && m.added.mayHave(ends.Ports()) || ends.IsUDP(frame) && ends.MayCarryTunnel(frame, m.tunnel) {
			selected[count] = uint32(i)
			count++
		}
	}
	batch.Selected = selected[:count]
}
