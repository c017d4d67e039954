// Package match reads lists of indicators, and tells which of them a session hits.
//
// An indicator is an address, a network, a name, a pattern of names, a Community
// ID, a JA4, or an event from Suricata or Zeek. The cost of testing a session does
// not grow with their number, unless they are patterns with inner wildcards.
//
// A list is text, which may be compressed, with one record after another: an indicator on
// a line of its own, an entry of a hosts file, a row of a table, or a JSON event or array.
// A Set is filled by one goroutine, and may then be tested by many.
//
// The package also searches the contents of sessions for text and regular expressions.
//
// Its API is not promised to last. The root package has the one that is.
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
	// texts has each indicator as the user wrote it, and places where. An indicator's
	// number is its index in both.
	texts  []string
	places []Place
	// reading is the place that the next indicator comes from.
	reading Place
	// links holds the lists of the indicators that share a key in one of the maps below.
	links []link

	// domains has names such as example.com, and subdomains has example.com for *.example.com.
	domains, subdomains map[string]chain
	// patterns has the other patterns, and patternList its keys.
	patterns     map[string]chain
	patternList  []string
	fingerprints map[names.JA4]chain
	communityIDs map[dissect.CommunityID]chain
	networks     map[network]chain
	// prefixLengths lists the lengths that occur in networks, for IPv4 and for IPv6.
	prefixLengths [2][]uint8
	services      map[netip.AddrPort]chain
	// timeless has the events that give no time. The others select only some connections.
	timeless   map[eventKey]chain
	events     map[eventKey]eventList
	eventsByID map[dissect.CommunityID]eventList
	shapes     keyShapes
	// misses is nil unless there are such events.
	misses *misses
}

// A chain is a linked list of indicators: the index of its first link plus one, or 0 if it is empty.
type chain int32

type link struct {
	indicator int32
	next      chain
}

// A network is a netip.Prefix without its pointer, so that the garbage collector need not scan the map.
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

// latest returns the number of the indicator that is being added.
func (s *Set) latest() int32 { return int32(len(s.texts) - 1) }

// begin starts a new indicator, which has no keys yet.
func (s *Set) begin(text string) {
	s.texts = append(s.texts, text)
	s.places = append(s.places, s.reading)
}

// insert puts the latest indicator under a key in one of the set's maps.
func insert[K comparable](s *Set, m *map[K]chain, key K) {
	if *m == nil {
		*m = map[K]chain{}
	}
	s.links = append(s.links, link{s.latest(), (*m)[key]})
	(*m)[key] = chain(len(s.links))
}

func (s *Set) insertNetwork(prefix netip.Prefix) {
	key := networkOf(prefix.Addr(), prefix.Bits())
	insert(s, &s.networks, key)
	if !slices.Contains(s.prefixLengths[key.family], key.bits) {
		s.prefixLengths[key.family] = append(s.prefixLengths[key.family], key.bits)
	}
}

func (s *Set) insertName(name string) {
	parent, isUnder := strings.CutPrefix(name, "*.")
	switch {
	case !names.IsPattern(name):
		insert(s, &s.domains, name)
	case isUnder && !names.IsPattern(parent):
		insert(s, &s.subdomains, parent)
	default:
		if s.patterns[name] == 0 {
			s.patternList = append(s.patternList, name)
		}
		insert(s, &s.patterns, name)
	}
}

// UsesNames reports whether some indicator is a name, a pattern or a JA4.
func (s *Set) UsesNames() bool {
	return s != nil && len(s.domains)+len(s.subdomains)+len(s.patterns)+len(s.fingerprints) > 0
}

// UsesFlows reports whether some indicator depends on addresses.
func (s *Set) UsesFlows() bool {
	return s != nil && len(s.communityIDs)+len(s.networks)+len(s.services)+len(s.timeless)+len(s.events)+len(s.eventsByID) > 0
}

// Keys returns what an index can look up. If they are complete, every session that
// hits has one of the fingerprints, or a name that is or is under one of the domains.
func (s *Set) Keys() (domains []string, fingerprints []names.JA4, complete bool) {
	domains = slices.AppendSeq(slices.Collect(maps.Keys(s.domains)), maps.Keys(s.subdomains))
	complete = !s.UsesFlows()
	for _, p := range s.patternList {
		_, domain, found := strings.Cut(p[strings.LastIndexAny(p, "*?"):], ".")
		domains = append(domains, domain)
		complete = complete && found
	}
	return domains, slices.Collect(maps.Keys(s.fingerprints)), complete
}

// UsesTimes reports whether a Session may need its Connections.
func (s *Set) UsesTimes() bool { return s != nil && len(s.events)+len(s.eventsByID) > 0 }
