package filter

import (
	"cmp"
	"slices"
	"sort"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A Matcher applies a Selection to the batches of one run.
type Matcher struct {
	tunnel dissect.Tunnel

	// Each of these is nil if the selection does not use it.
	packets      []PacketRange // sorted, without overlaps
	since, until *pcapio.Time
	ports        *portSet
	protocols    *[256]bool
	networks     *NetworkSet
	sessions     *SessionSet
	ids          *idResolver
	communityIDs map[dissect.CommunityID]bool
	expression   *Expression
}

// Matcher returns a Matcher for packets that were dissected to the depth tunnel.
func (s *Selection) Matcher(tunnel dissect.Tunnel) *Matcher {
	m := &Matcher{tunnel: tunnel, since: s.Since, until: s.Until, expression: s.Expression}
	if len(s.Packets) > 0 {
		m.packets = mergeRanges(s.Packets)
	}
	if len(s.Ports) > 0 {
		m.ports = newPortSet(s.Ports)
	}
	if len(s.Protocols) > 0 {
		m.protocols = new([256]bool)
		for _, protocol := range s.Protocols {
			m.protocols[protocol] = true
		}
	}
	if len(s.Networks) > 0 {
		m.networks = NewNetworkSet(s.Networks)
	}
	if s.Sessions.Len() > 0 {
		m.sessions = s.Sessions
	}
	if len(s.IDs) > 0 {
		m.ids = newIDResolver(s.IDs)
	}
	if len(s.CommunityIDs) > 0 {
		m.communityIDs = make(map[dissect.CommunityID]bool)
		for _, id := range s.CommunityIDs {
			m.communityIDs[id] = true
		}
	}
	return m
}

// Ordered reports whether Select must be given every batch of the capture, in
// order and one at a time. If not, it may be called concurrently.
func (m *Matcher) Ordered() bool { return m.ids != nil }

// Select removes from batch.Selected, which Screen filled, the packets that do not
// match. It needs their Layers.
func (m *Matcher) Select(batch *session.Batch) {
	if m.Ordered() {
		m.ids.see(batch.Layers[:len(batch.Packets)])
	}
	// The cheapest tests come first, so that the others see fewer packets.
	if m.packets != nil {
		m.keepNumbers(batch)
	}
	if m.ports != nil {
		m.keepPorts(batch)
	}
	if m.protocols != nil {
		m.keepProtocols(batch)
	}
	if m.networks != nil {
		m.keepNetworks(batch)
	}
	if m.since != nil || m.until != nil {
		keep(batch, func(i uint32) bool { return m.hasTime(batch.Packets[i].Time()) })
	}
	if m.sessions != nil || m.ids != nil {
		keep(batch, func(i uint32) bool { return m.hasSession(&batch.Layers[i].Flow) })
	}
	if m.expression != nil {
		keep(batch, func(i uint32) bool { return m.expression.root.Match(&batch.Packets[i], &batch.Layers[i]) })
	}
	if m.communityIDs != nil {
		m.keepCommunityIDs(batch)
	}
}

// MatchesFlow reports whether a flow has the selection's networks, ports,
// protocols, Sessions and Community IDs. Nothing else is tested, and a packet in
// a tunnel may also be selected for its outermost header.
func (m *Matcher) MatchesFlow(f *dissect.Flow) bool {
	return (m.ports == nil || m.ports.hasEnd(f)) &&
		(m.protocols == nil || m.hasProtocol(f)) &&
		(m.networks == nil || m.networks.HasEnd(f)) &&
		(m.sessions == nil || m.ids != nil || m.sessions.Has(f)) &&
		(m.communityIDs == nil || m.hasCommunityID(f))
}

// keep removes the packets that fail a test from batch.Selected. It is small enough
// to be inlined together with the test.
func keep(batch *session.Batch, test func(packet uint32) bool) {
	selected, count := batch.Selected, 0
	for _, i := range selected {
		selected[count] = i
		if test(i) {
			count++
		}
	}
	batch.Selected = selected[:count]
}

// isTunnelled reports whether a packet's flow may differ from that of its
// outermost header. A later fragment has been given the flow of another packet.
func isTunnelled(l *dissect.Layers) bool {
	return l.IP != l.OuterIP || l.Fragment&dissect.LaterFragment != 0
}

func outerProtocol(p pcapio.Packet) uint8 {
	var outer dissect.Layers
	dissect.Dissect(p.Interface.LinkType, p.Frame(), dissect.TunnelOuter, &outer)
	return outer.Flow.Protocol
}

func (m *Matcher) keepPorts(batch *session.Batch) {
	keep(batch, func(i uint32) bool {
		l := &batch.Layers[i]
		return m.ports.hasEnd(&l.Flow) || l.Carried && m.ports.hasEither(l.Carrier[0], l.Carrier[1])
	})
}

func (m *Matcher) hasProtocol(f *dissect.Flow) bool { return f.Version != 0 && m.protocols[f.Protocol] }

func (m *Matcher) keepProtocols(batch *session.Batch) {
	keep(batch, func(i uint32) bool {
		l := &batch.Layers[i]
		return m.hasProtocol(&l.Flow) || isTunnelled(l) && m.protocols[outerProtocol(batch.Packets[i])]
	})
}

func (m *Matcher) keepNetworks(batch *session.Batch) {
	keep(batch, func(i uint32) bool {
		l := &batch.Layers[i]
		if matches := m.networks.HasEnd(&l.Flow); matches || !isTunnelled(l) {
			return matches
		}
		outer := l.Hosts(batch.Packets[i].Frame())
		return m.networks.HasEnd(&outer)
	})
}

func (m *Matcher) hasSession(f *dissect.Flow) bool {
	return m.sessions != nil && m.sessions.Has(f) || m.ids != nil && m.ids.resolved.Has(f)
}

func (m *Matcher) hasTime(t pcapio.Time) bool {
	return (m.since == nil || t.Compare(*m.since) >= 0) && (m.until == nil || t.Compare(*m.until) < 0)
}

// mergeRanges sorts ranges, and joins those that overlap.
func mergeRanges(ranges []PacketRange) []PacketRange {
	var merged []PacketRange
	byFirst := func(a, b PacketRange) int { return cmp.Compare(a.First, b.First) }
	for _, r := range slices.SortedFunc(slices.Values(ranges), byFirst) {
		if last := len(merged) - 1; last >= 0 && r.First <= merged[last].Last {
			merged[last].Last = max(merged[last].Last, r.Last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (m *Matcher) keepNumbers(batch *session.Batch) {
	keep(batch, func(i uint32) bool {
		number := batch.Number(int(i))
		at := sort.Search(len(m.packets), func(at int) bool { return m.packets[at].Last >= number })
		return at < len(m.packets) && m.packets[at].First <= number
	})
}

func (m *Matcher) hasCommunityID(f *dissect.Flow) bool {
	return f.Version != 0 && m.communityIDs[f.CommunityID()]
}

// keepCommunityIDs remembers its answer for recent sessions, because a digest
// costs many times what the rest of a packet does.
func (m *Matcher) keepCommunityIDs(batch *session.Batch) {
	var session dissect.Flow
	var recent [1024]struct {
		session dissect.Flow
		matches bool
	}
	keep(batch, func(i uint32) bool {
		session.SetSession(&batch.Layers[i].Flow)
		slot := &recent[int(session.SrcPort^session.DstPort^uint16(session.Src[3]))%len(recent)]
		if slot.session != session {
			slot.session, slot.matches = session, m.hasCommunityID(&session)
		}
		return slot.matches
	})
}
