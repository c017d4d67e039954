package index

import (
	"bytes"
	"slices"
	"sort"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// A selection matches at every depth of a packet's tunnels, but a session's row has only one
// flow. So the other flows of its packets are posted too: those of the tunnels around it, and
// those that are hidden inside it, where it is a tunnel that the default depth does not enter.

// tunnelStats collects those flows for some consecutive packets.
type tunnelStats struct {
	seen map[otherFlow]struct{}
	// list holds the keys of seen, in order of first packet.
	list []otherFlow
	// laterFragments says that some hidden flow is a later fragment. Nobody has looked for its first one.
	laterFragments bool
	scratch        []dissect.Flow
}

// An otherFlow is a flow that some packet of a session has, besides the session's own.
type otherFlow struct {
	flow    dissect.Flow
	session uint32
	// kind is a key from hiddenSessionsKey to carriedKey.
	kind uint32
}

// add takes a packet of a session, and reports whether it hides a flow.
func (s *tunnelStats) add(packet *pcapio.Packet, layers *dissect.Layers, id uint32) (hides bool) {
	linkType, frame := packet.Interface.LinkType, packet.Frame()
	s.scratch = dissect.Carriers(s.scratch[:0], linkType, frame, dissect.TunnelDefault, layers)
	around := len(s.scratch)
	s.addFlows(s.scratch, id, carriedKey)
	var inner dissect.Layers
	if !hidesFlow(packet, layers, dissect.TunnelDefault, &inner) {
		return false
	}
	s.scratch = append(dissect.Carriers(s.scratch[:0], linkType, frame, dissect.TunnelInner, &inner), inner.Flow)
	kind := uint32(hiddenOthersKey)
	if inner.Flow.IsSession() {
		kind = hiddenSessionsKey
	}
	if inner.Fragment != 0 && fragmentedHeaders(packet, dissect.TunnelInner) > fragmentedHeaders(packet, dissect.TunnelDefault) {
		kind = hiddenFragmentsKey
		s.laterFragments = s.laterFragments || inner.Fragment&dissect.LaterFragment != 0
	}
	s.addFlows(s.scratch[min(around+1, len(s.scratch)-1):], id, kind)
	return true
}

func fragmentedHeaders(packet *pcapio.Packet, depth dissect.Tunnel) int {
	var pieces [4]dissect.Piece
	return len(dissect.AppendPieces(pieces[:0], packet.Interface.LinkType, packet.Frame(), depth))
}

func (s *tunnelStats) addFlows(flows []dissect.Flow, id, kind uint32) {
	for i := range flows {
		s.addFlow(otherFlow{flows[i].Session(), id, kind})
	}
}

func (s *tunnelStats) addFlow(other otherFlow) {
	if _, known := s.seen[other]; known {
		return
	}
	if s.seen == nil {
		s.seen = make(map[otherFlow]struct{})
	}
	s.seen[other] = struct{}{}
	s.list = append(s.list, other)
}

func (s *tunnelStats) absorb(next *tunnelStats) {
	for _, other := range next.list {
		s.addFlow(other)
	}
	s.laterFragments = s.laterFragments || next.laterFragments
}

func (s *tunnelStats) clear() {
	clear(s.seen)
	s.list, s.laterFragments = s.list[:0], false
}

func (s *tunnelStats) post(outer, tunnels *sorted.Postings) {
	for i := range s.list {
		flow, id := &s.list[i].flow, uint64(s.list[i].session)
		outer.Add(addressKey(flow.Version, &flow.Src), id)
		outer.Add(addressKey(flow.Version, &flow.Dst), id)
		outer.Add(outerProtocolKeys+uint64(flow.Protocol), id)
		if flow.Ports == dissect.RealPorts {
			tunnels.Add(uint64(flow.SrcPort), id)
			tunnels.Add(uint64(flow.DstPort), id)
		}
		tunnels.Add(flowKey(flow.CommunityID()), id)
		tunnels.Add(uint64(s.list[i].kind), id)
	}
}

func flowKey(id dissect.CommunityID) uint64 { return flowKeys + hashKey(id[:], flowKeyBits) }

// keysOfFlows are the keys of some sorted Community IDs.
type keysOfFlows []dissect.CommunityID

func sortedKeysOf(ids []dissect.CommunityID) keysOfFlows {
	return slices.SortedFunc(slices.Values(ids), func(a, b dissect.CommunityID) int { return bytes.Compare(a[:], b[:]) })
}

// From implements sorted.Keys.
func (ids keysOfFlows) From(key uint64) (next uint64, found bool) {
	at := sort.Search(len(ids), func(i int) bool { return flowKey(ids[i]) >= key })
	if at == len(ids) {
		return 0, false
	}
	return flowKey(ids[at]), true
}

// knowsTunnels is false for an older index, which has only outermost addresses and protocols.
func (ix *Index) knowsTunnels() bool { return ix.root.present[tunnelSection] }

// sessionsPosted returns the sessions that the outer table or the tunnel table has under any of some keys.
func (ix *Index) sessionsPosted(table section, keys sorted.Keys) *sorted.Set {
	ids := new(sorted.Set)
	ix.pages.Lookup(ix.root.refs[table], keys, ix.root.sessions, ids)
	return ids
}

// suspects returns the sessions in which an older index may have missed a flow. Teredo's peers
// use any port, so all of UDP is suspect unless the question is about IPv4 addresses alone.
func (ix *Index) suspects(withTeredo bool) *sorted.Set {
	ids := ix.sessionsPosted(outerSection, sorted.Ranges{{High: 1<<64 - 1}})
	for row := range ix.matching(condition{}) {
		if flow := flowAt(row); flow.MayHideTunnel(withTeredo) {
			ids.Add(row.At(sessionID))
		}
	}
	return ids
}

// withHiddenFragments returns the sessions that may hide IP fragments. A later one has the
// flow of its first, which may lie in another session or another capture.
func (ix *Index) withHiddenFragments() *sorted.Set {
	if !ix.knowsTunnels() {
		return ix.suspects(false)
	}
	return ix.sessionsPosted(tunnelSection, sorted.Ranges{only(hiddenFragmentsKey)})
}

// HidesFragments reports whether some tunnel that the default depth does not enter may hold IP fragments.
func (ix *Index) HidesFragments() bool { return ix.withHiddenFragments().Len() > 0 }

// Tunnels says which sessions Tunnelled returns. Each includes those before it.
type Tunnels uint64

const (
	// HidingSessions are tunnels that the default depth does not enter, and that may hold TCP or UDP.
	HidingSessions Tunnels = hiddenFragmentsKey
	// Hiding are all tunnels that it does not enter.
	Hiding Tunnels = hiddenOthersKey
	// HidingOrCarried adds the sessions in the tunnels that it does enter.
	HidingOrCarried Tunnels = carriedKey
)

// Tunnelled returns, in order of ID, the sessions that may have some bearing on tunnels.
func (ix *Index) Tunnelled(which Tunnels) (sessions []Session, err error) {
	ids := ix.sessionsPosted(tunnelSection, sorted.Ranges{{Low: hiddenSessionsKey, High: uint64(which)}})
	if !ix.knowsTunnels() {
		ids = ix.suspects(true)
	}
	for row := range ix.matching(among(ids)) {
		sessions = append(sessions, sessionAt(row))
	}
	return sessions, ix.pages.Err
}

// elsewhere returns the condition of having, at another depth, what one of the two tables has under some keys.
func (s *search) elsewhere(table section, keys sorted.Keys, onlyIPv4 bool) condition {
	var ids *sorted.Set
	if s.knowsTunnels() {
		ids = s.sessionsPosted(table, keys)
		ids.Union(s.withHiddenFragments())
	} else {
		ids = s.suspects(!onlyIPv4)
	}
	s.matchedElsewhere = s.matchedElsewhere || ids.Len() > 0
	return among(ids)
}

// flowsAtAnyDepth is flows, for a set that matches at any depth.
func (s *search) flowsAtAnyDepth(sessions *filter.SessionSet) condition {
	return s.flows(sessions).or(s.flowsElsewhere(sessions))
}

func (s *search) flowsElsewhere(sessions *filter.SessionSet) condition {
	if s.knowsTunnels() && s.root.refs[tunnelSection] == (sorted.Ref{}) { // which spares the digests
		return among(new(sorted.Set))
	}
	return s.elsewhere(tunnelSection, keysOfFlows(sessions.CommunityIDs()), false)
}
