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
	tunnel  dissect.Tunnel
	shallow bool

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

	required        []*SessionSet
	added, excluded *SessionSet
	screen          *screen
}

// Matcher returns a Matcher for packets that were dissected to the depth tunnel.
func (s *Selection) Matcher(tunnel dissect.Tunnel) *Matcher {
	m := &Matcher{
		tunnel: tunnel, shallow: s.Shallow, since: s.Since, until: s.Until, expression: s.Expression,
		sessions: unlessEmpty(s.Sessions), required: s.Required, added: unlessEmpty(s.Added), excluded: unlessEmpty(s.Excluded),
	}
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
	if len(s.IDs) > 0 {
		m.ids = newIDResolver(s.IDs)
	}
	if len(s.CommunityIDs) > 0 {
		m.communityIDs = make(map[dissect.CommunityID]bool)
		for _, id := range s.CommunityIDs {
			m.communityIDs[id] = true
		}
	}
	m.screen = m.newScreen(s.Ports)
	return m
}

func unlessEmpty(set *SessionSet) *SessionSet {
	if set.Len() == 0 {
		return nil
	}
	return set
}

// Ordered reports whether Select must be given every batch of the capture, in
// order and one at a time. If not, it may be called concurrently.
func (m *Matcher) Ordered() bool { return m.ids != nil }

// NeedsInner reports whether Select needs the batch's Inner too.
func (m *Matcher) NeedsInner() bool {
	byFlows := m.ports != nil || m.protocols != nil || m.networks != nil || m.communityIDs != nil ||
		len(m.required) > 0 || m.added != nil || m.excluded != nil
	return byFlows && !m.shallow && m.tunnel != m.tunnel.Innermost()
}

// Select removes from batch.Selected, which Screen filled, the packets that do not
// match. It needs their Layers.
func (m *Matcher) Select(batch *session.Batch) {
	if m.Ordered() {
		m.ids.see(batch.Layers[:len(batch.Packets)])
	}
	d := &depths{Batch: batch, inner: InnerOf(batch), tunnel: m.tunnel, shallow: m.shallow}
	if !m.shallow {
		d.tunnel = m.tunnel.Innermost()
	}
	if m.added == nil {
		m.keepMatching(d)
	} else {
		m.keepMatchingOrAdded(d)
	}
	if m.excluded != nil {
		keep(batch, func(i uint32) bool { return !d.isIn(m.excluded, i) })
	}
}

func (m *Matcher) keepMatchingOrAdded(d *depths) {
	screened := d.Selected
	d.Selected = slices.Clone(screened)
	m.keepMatching(d)
	matching := d.Selected
	d.Selected = screened
	keep(d.Batch, func(i uint32) bool {
		if len(matching) > 0 && matching[0] == i {
			matching = matching[1:]
			return true
		}
		return d.isIn(m.added, i)
	})
}

// keepMatching does the cheapest tests first, so that the others see fewer packets.
func (m *Matcher) keepMatching(d *depths) {
	batch := d.Batch
	if m.packets != nil {
		m.keepNumbers(batch)
	}
	if m.ports != nil {
		keep(batch, func(i uint32) bool {
			return m.ports.hasEnd(&d.Layers[i].Flow) || d.hasOthers(i) && d.hasElsewhere(i, m.ports.hasEnd)
		})
	}
	if m.protocols != nil {
		keep(batch, func(i uint32) bool {
			return m.hasProtocol(&d.Layers[i].Flow) || d.hasOthers(i) && d.hasElsewhere(i, m.hasProtocol)
		})
	}
	if m.networks != nil {
		keep(batch, func(i uint32) bool {
			return m.networks.HasEnd(&d.Layers[i].Flow) || d.hasOthers(i) && d.hasElsewhere(i, m.networks.HasEnd)
		})
	}
	if m.since != nil || m.until != nil {
		keep(batch, func(i uint32) bool { return isBetween(batch.Packets[i].Time(), m.since, m.until) })
	}
	if m.sessions != nil || m.ids != nil {
		keep(batch, func(i uint32) bool { return m.hasSession(&batch.Layers[i].Flow, &batch.Packets[i]) })
	}
	for _, set := range m.required {
		keep(batch, func(i uint32) bool { return d.isIn(set, i) })
	}
	if m.expression != nil {
		keep(batch, func(i uint32) bool { return m.expression.program.Match(&batch.Packets[i], &batch.Layers[i]) })
	}
	if m.communityIDs != nil {
		m.keepCommunityIDs(d)
	}
}

// MatchesFlow reports whether a flow has the selection's networks, ports,
// protocols, Sessions and Community IDs. Nothing else is tested, and a packet in
// a tunnel may also be selected for a flow at another depth.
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

func (m *Matcher) hasProtocol(f *dissect.Flow) bool { return f.Version != 0 && m.protocols[f.Protocol] }

func (m *Matcher) hasSession(f *dissect.Flow, packet *pcapio.Packet) bool {
	return m.sessions != nil && m.sessions.HasPacket(f, packet) || m.ids != nil && m.ids.resolved.Has(f)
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
func (m *Matcher) keepCommunityIDs(d *depths) {
	var session dissect.Flow
	var recent [1024]struct {
		session dissect.Flow
		matches bool
	}
	matches := func(f *dissect.Flow) bool {
		session.SetSession(f)
		slot := &recent[int(session.SrcPort^session.DstPort^uint16(session.Src[3]))%len(recent)]
		if slot.session != session {
			slot.session, slot.matches = session, m.hasCommunityID(&session)
		}
		return slot.matches
	}
	keep(d.Batch, func(i uint32) bool {
		return matches(&d.Layers[i].Flow) || !d.shallow && d.hasOthers(i) && d.hasElsewhere(i, matches)
	})
}
