package index

import (
	"math"
	"net/netip"
	"slices"
	"sync"

	"github.com/capsplit/capsplit/index/internal/sorted"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// A condition is what a session must meet for a selection to keep any of its
// packets. The zero condition is met by all.
type condition struct {
	// sessionPages has the pages of the session table on which a session may meet it.
	// Nil stands for all.
	sessionPages *sorted.Set
	test         func(id uint64, flow *dissect.Flow) bool
}

func (c condition) meets(id uint64, flow *dissect.Flow) bool {
	return c.test == nil || c.test(id, flow)
}

// from returns the first session from this one on that may meet the condition.
func (c condition) from(id uint64) (next uint64, found bool) {
	if c.sessionPages == nil {
		return id, true
	}
	page, found := c.sessionPages.From(id / pageSessions)
	return max(id, page*pageSessions), found
}

// and uses up both conditions, and so does or.
func (c condition) and(other condition) condition {
	if c.test == nil {
		return other
	}
	if other.test == nil {
		return c
	}
	sessionPages := c.sessionPages
	if sessionPages == nil {
		sessionPages = other.sessionPages
	} else if other.sessionPages != nil {
		sessionPages.Intersect(other.sessionPages)
	}
	return condition{sessionPages, func(id uint64, flow *dissect.Flow) bool { return c.test(id, flow) && other.test(id, flow) }}
}

func (c condition) or(other condition) condition {
	if c.test == nil || other.test == nil {
		return condition{}
	}
	var sessionPages *sorted.Set
	if c.sessionPages != nil && other.sessionPages != nil {
		sessionPages = c.sessionPages
		sessionPages.Union(other.sessionPages)
	}
	return condition{sessionPages, func(id uint64, flow *dissect.Flow) bool { return c.test(id, flow) || other.test(id, flow) }}
}

// among returns the condition of being one of these sessions.
func among(ids *sorted.Set) condition {
	sessionPages := new(sorted.Set)
	for id := range ids.All() {
		sessionPages.Add(id / pageSessions)
	}
	return condition{sessionPages, func(id uint64, _ *dissect.Flow) bool { return ids.Has(id) }}
}

// A search turns a selection into a condition, by way of the secondary indexes.
type search struct {
	*Index
	// matchedElsewhere is set once a session may match for a flow at another depth, and so only in part.
	matchedElsewhere bool
}

func (s *search) condition(selection *filter.Selection) condition {
	wanted := s.allFields(selection)
	if selection.Added.Len() > 0 {
		wanted = wanted.or(s.flowsAtAnyDepth(selection.Added))
	}
	if excluded := selection.Excluded; excluded.Len() > 0 && excluded.HasOnlyWhole() {
		s.flowsElsewhere(excluded) // for matchedElsewhere
		wanted = wanted.and(condition{test: func(_ uint64, flow *dissect.Flow) bool { return !excluded.Has(flow) }})
	}
	return wanted
}

func (s *search) allFields(selection *filter.Selection) (all condition) {
	if len(selection.Networks) > 0 {
		all = all.and(s.networks(selection.Networks))
	}
	if len(selection.Ports) > 0 {
		all = all.and(s.ports(selection.Ports))
	}
	if len(selection.Protocols) > 0 {
		all = all.and(s.protocols(selection.Protocols))
	}
	if len(selection.CommunityIDs) > 0 {
		all = all.and(s.communityIDs(selection.CommunityIDs))
	}
	if len(selection.IDs)+selection.Sessions.Len() > 0 {
		all = all.and(s.ids(selection.IDs).or(s.flows(selection.Sessions)))
	}
	for _, set := range selection.Required {
		all = all.and(s.flowsAtAnyDepth(set))
	}
	if selection.Expression != nil {
		all = all.and(s.need(selection.Expression.Need()).or(s.portless()))
	}
	return all
}

// need follows what an expression asks of the sessions that have ports.
func (s *search) need(need filter.Need) (c condition) {
	switch need.Kind {
	case filter.AllOf:
		for _, part := range need.Parts {
			c = c.and(s.need(part))
		}
	case filter.AnyOf:
		c = among(new(sorted.Set))
		for _, part := range need.Parts {
			c = c.or(s.need(part))
		}
	case filter.InNetwork:
		c = s.networks([]netip.Prefix{need.Network})
	case filter.InPorts:
		c = s.ports([]filter.PortRange{need.Ports})
	case filter.IsProtocol:
		c = s.protocols([]uint8{need.Protocol})
	}
	return c
}

// sessionPagesOf looks keys up in a secondary index. Without it, any page may do.
func (s *search) sessionPagesOf(table section, keys []sorted.Range) *sorted.Set {
	sessionPages := new(sorted.Set)
	if len(keys) > 0 && !s.root.present[table] {
		return nil
	}
	s.pages.Lookup(s.root.refs[table], sorted.Join(keys), s.root.sessions/pageSessions+1, sessionPages)
	return sessionPages
}

// matches returns the condition of a selection that has one field.
func matches(sessionPages *sorted.Set, selection filter.Selection) condition {
	// Of many archives that are asked, most have no page to search.
	matcher := sync.OnceValue(func() *filter.Matcher { return selection.Matcher(dissect.TunnelDefault) })
	return condition{sessionPages, func(_ uint64, flow *dissect.Flow) bool { return matcher().MatchesFlow(flow) }}
}

func only(key uint64) sorted.Range { return sorted.Range{Low: key, High: key} }

func keysOf[T any](values []T, key func(T) sorted.Range) []sorted.Range {
	keys := make([]sorted.Range, len(values))
	for i, value := range values {
		keys[i] = key(value)
	}
	return keys
}

func (s *search) networks(networks []netip.Prefix) condition {
	keys := sorted.Join(keysOf(networks, networkKeys))
	onlyIPv4 := !slices.ContainsFunc(networks, func(network netip.Prefix) bool { return !network.Addr().Is4() })
	return matches(s.sessionPagesOf(addressSection, keys), filter.Selection{Networks: networks}).or(s.elsewhere(outerSection, keys, onlyIPv4))
}

// networkKeys returns a range that has the key of every address in a network.
func networkKeys(network netip.Prefix) sorted.Range {
	var first dissect.Addr
	copy(first[:], network.Masked().Addr().AsSlice())
	high, _ := addressWords(6, &first)
	switch length := max(network.Bits(), 0); {
	case network.Addr().Is4():
		low := addressKey(4, &first)
		return sorted.Range{Low: low, High: low | math.MaxUint32>>length}
	case network.IsSingleIP():
		return only(addressKey(6, &first))
	default:
		rest := uint64(math.MaxUint64) >> min(length, routingBits)
		return sorted.Range{Low: high &^ rest, High: high | rest}
	}
}

func (s *search) ports(ports []filter.PortRange) condition {
	keys := keysOf(ports, func(r filter.PortRange) sorted.Range {
		return sorted.Range{Low: uint64(r.First), High: uint64(r.Last)}
	})
	return matches(s.sessionPagesOf(portSection, keys), filter.Selection{Ports: ports}).or(s.elsewhere(tunnelSection, sorted.Join(keys), false))
}

func (s *search) portless() condition {
	sessionPages := s.sessionPagesOf(portSection, []sorted.Range{only(noPortsKey)})
	return condition{sessionPages, func(_ uint64, flow *dissect.Flow) bool { return flow.Ports == dissect.NoPorts }}
}

func (s *search) protocols(protocols []uint8) condition {
	inner := keysOf(protocols, func(p uint8) sorted.Range { return only(uint64(p)) })
	outer := keysOf(protocols, func(p uint8) sorted.Range { return only(outerProtocolKeys + uint64(p)) })
	return matches(s.sessionPagesOf(protocolSection, inner), filter.Selection{Protocols: protocols}).or(s.elsewhere(outerSection, sorted.Join(outer), false))
}

func (s *search) hashKeys(id dissect.CommunityID) sorted.Range {
	return only(hashKey(id[:], s.root.hashBits))
}

func (s *search) communityIDs(ids []dissect.CommunityID) condition {
	own := matches(s.sessionPagesOf(hashSection, keysOf(ids, s.hashKeys)), filter.Selection{CommunityIDs: ids})
	return own.or(s.elsewhere(tunnelSection, sortedKeysOf(ids), false))
}

func (s *search) ids(ids []uint64) condition {
	existing := new(sorted.Set)
	for _, id := range ids {
		if id < s.root.sessions {
			existing.Add(id)
		}
	}
	return among(existing)
}

func (s *search) flows(sessions *filter.SessionSet) condition {
	// Looking a session up takes a digest, which costs as much as testing several rows.
	const rowsPerLookup = 8
	if sessions.Len() == 0 {
		return among(new(sorted.Set))
	}
	wanted := condition{test: func(_ uint64, flow *dissect.Flow) bool { return sessions.Has(flow) }}
	if uint64(sessions.Len()) > 1+s.root.sessions/rowsPerLookup {
		return wanted
	}
	wanted.sessionPages = s.sessionPagesOf(hashSection, keysOf(sessions.CommunityIDs(), s.hashKeys))
	// What is not IP has no Community ID to be found by.
	if sessions.Has(&dissect.Flow{}) {
		wanted.sessionPages = wanted.or(s.portless()).sessionPages
	}
	return wanted
}
