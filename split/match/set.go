// Package match reads lists of indicators, and tells which of them a session hits.
//
// An indicator is an address, a network, a name, a pattern of names, a Community
// ID, a JA4, or an event from Suricata or Zeek. The cost of testing a session does
// not grow with their number, unless they are patterns with inner wildcards.
package match

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

// A Set is a list of indicators. The zero Set is empty. Once filled, it is safe for concurrent use.
type Set struct {
	// texts has each indicator as its user knows it. Its place there is its number.
	texts  []string
	places []Place
	// reading is the place that the next indicator comes from.
	reading Place
	// links chains the indicators that share a key in one of the maps. Chains count from 1.
	links []link

	// domains holds names, and under those that select only what is under them.
	domains, under map[string]chain
	// patterns has the other patterns, and patternList its keys.
	patterns     map[string]chain
	patternList  []string
	fingerprints map[names.JA4]chain
	communityIDs map[dissect.CommunityID]chain
	networks     map[network]chain
	// lengths lists those of the IPv4 networks, and of the IPv6 ones.
	lengths  [2][]uint8
	services map[netip.AddrPort]chain
	events   map[ends]chain
	// details has the events, by indicator.
	details map[int32]event
}

type chain int32

type link struct {
	indicator int32
	next      chain
}

// A network is a netip.Prefix without its pointer.
type network struct {
	address      [16]byte
	family, bits uint8
}

func networkOf(address netip.Addr, bits int) network {
	prefix, _ := address.Prefix(bits)
	return network{prefix.Addr().As16(), familyOf(address), uint8(bits)}
}

func familyOf(address netip.Addr) uint8 {
	if address.Is4() {
		return 0
	}
	return 1
}

// Len returns the number of indicators. A nil Set has none.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return len(s.texts)
}

// begin makes a text the latest indicator.
func (s *Set) begin(text string) {
	s.texts, s.places = append(s.texts, text), append(s.places, s.reading)
}

// file puts the latest indicator under a key.
func file[K comparable](s *Set, m *map[K]chain, key K) {
	if *m == nil {
		*m = map[K]chain{}
	}
	s.links = append(s.links, link{int32(len(s.texts) - 1), (*m)[key]})
	(*m)[key] = chain(len(s.links))
}

func (s *Set) fileNetwork(prefix netip.Prefix) {
	key := networkOf(prefix.Addr(), prefix.Bits())
	file(s, &s.networks, key)
	if !slices.Contains(s.lengths[key.family], key.bits) {
		s.lengths[key.family] = append(s.lengths[key.family], key.bits)
	}
}

func (s *Set) fileName(name string) {
	parent, isUnder := strings.CutPrefix(name, "*.")
	switch {
	case !names.IsPattern(name):
		file(s, &s.domains, name)
	case isUnder && !names.IsPattern(parent):
		file(s, &s.under, parent)
	default:
		if s.patterns[name] == 0 {
			s.patternList = append(s.patternList, name)
		}
		file(s, &s.patterns, name)
	}
}

// UsesNames reports whether some indicator is a name, a pattern or a JA4.
func (s *Set) UsesNames() bool {
	return s != nil && len(s.domains)+len(s.under)+len(s.patterns)+len(s.fingerprints) > 0
}

// UsesFlows reports whether some indicator goes by addresses.
func (s *Set) UsesFlows() bool {
	return s != nil && len(s.communityIDs)+len(s.networks)+len(s.services)+len(s.events) > 0
}

// Keys returns what an index can look up. If they are complete, every session that
// hits has one of the fingerprints, or a name that is or is under one of the domains.
func (s *Set) Keys() (domains []string, fingerprints []names.JA4, complete bool) {
	domains, complete = slices.AppendSeq(slices.Collect(maps.Keys(s.domains)), maps.Keys(s.under)), !s.UsesFlows()
	for _, p := range s.patternList {
		_, domain, found := strings.Cut(p[strings.LastIndexAny(p, "*?"):], ".")
		domains, complete = append(domains, domain), complete && found
	}
	return domains, slices.Collect(maps.Keys(s.fingerprints)), complete
}

// UsesTimes reports whether a Session needs its Span.
func (s *Set) UsesTimes() bool { return s != nil && len(s.events) > 0 }
