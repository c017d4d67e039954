// Package filter chooses the packets that a run keeps.
//
// A Selection is plain data, filled in by hand or from the text of command-line
// options. An index may read it to find the packets. A Matcher applies one to batches
// of dissected packets, and keeps nothing that points into a batch. It may be used
// concurrently unless it is Ordered.
//
// The API of this package is not promised to last.
package filter

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter/expr"
)

// A Selection keeps the packets that match every field that is set. Of a list,
// any one element must match. The zero Selection keeps everything.
type Selection struct {
	// Networks, Ports, Protocols and CommunityIDs match at any depth of a packet's
	// tunnels, at either end. Only TCP, UDP and SCTP have ports.
	Networks  []netip.Prefix
	Ports     []PortRange
	Protocols []uint8

	// Since is the first moment kept, and Until the first that is not.
	Since, Until *pcapio.Time

	CommunityIDs []dissect.CommunityID

	// IDs and Sessions are one list. An ID numbers a session from 0, in order of
	// first packet in the whole capture. They match only at the depth of the run.
	IDs      []uint64
	Sessions *SessionSet

	Packets []PacketRange

	Expression *Expression

	// Required has sets, none of them empty, that must each have a packet at some depth.
	Required []*SessionSet
	// Added has packets that are kept even if they match no other field. Excluded
	// has those that are left out in any case. Both match at any depth.
	Added, Excluded *SessionSet

	// Shallow matches only the outermost IP header and the session's, as SplitCap does.
	Shallow bool
}

// A PortRange holds the ports from its field First to its field Last, inclusive.
type PortRange = expr.PortRange

// A PacketRange includes both of its ends. They count from 0, like
// pcapio.Batch.Number, so each is Wireshark's frame number less one.
type PacketRange struct{ First, Last uint64 }

// IsEmpty reports whether s keeps every packet because nothing is set.
func (s *Selection) IsEmpty() bool { return !s.dropsByHeaders() && s.KeepsWholeSessions() }

// IgnoresHeaders reports whether s goes by nothing but times and frame numbers.
func (s *Selection) IgnoresHeaders() bool { return !s.dropsByHeaders() && s.Added.Len() == 0 }

func (s *Selection) dropsByHeaders() bool {
	lists := len(s.Networks) + len(s.Ports) + len(s.Protocols) + len(s.CommunityIDs) + len(s.IDs) + s.Sessions.Len() +
		len(s.Required) + s.Excluded.Len()
	return lists > 0 || s.Expression != nil
}

// Nothing returns a selection that keeps no packet. A reading with it yields only metadata.
func Nothing() Selection { return Selection{Packets: []PacketRange{noPacket}} }

// noPacket is a range that no capture reaches.
var noPacket = PacketRange{math.MaxUint64, math.MaxUint64}

// IsNothing reports whether s comes from Nothing.
func (s *Selection) IsNothing() bool { return len(s.Packets) == 1 && s.Packets[0] == noPacket }

// KeepsWholeSessions reports whether s goes by flows alone, and not by the times,
// numbers or bytes of single packets.
func (s *Selection) KeepsWholeSessions() bool {
	isPartial := func(set *SessionSet) bool { return !set.HasOnlyWhole() }
	return s.Since == nil && s.Until == nil && len(s.Packets) == 0 && s.Expression == nil &&
		!isPartial(s.Sessions) && !isPartial(s.Added) && !isPartial(s.Excluded) && !slices.ContainsFunc(s.Required, isPartial)
}

// HasTime reports whether a time lies between Since and Until.
func (s *Selection) HasTime(t pcapio.Time) bool { return isBetween(t, s.Since, s.Until) }

func isBetween(t pcapio.Time, since, until *pcapio.Time) bool {
	return (since == nil || t.Compare(*since) >= 0) && (until == nil || t.Compare(*until) < 0)
}

// OfWholeSessions returns a selection that keeps all of each session that s keeps some of.
// It is s without what tests single packets.
func (s Selection) OfWholeSessions() Selection {
	if s.IsNothing() {
		return s
	}
	s.Since, s.Until, s.Packets, s.Expression = nil, nil, nil, nil
	s.Sessions, s.Added = s.Sessions.whole(), s.Added.whole()
	s.Required = slices.Clone(s.Required)
	for i, set := range s.Required {
		s.Required[i] = set.whole()
	}
	if !s.Excluded.HasOnlyWhole() {
		s.Excluded = nil
	}
	return s
}

// Require returns s with one more set that must have each packet. If that is empty, it returns Nothing.
func (s Selection) Require(sessions *SessionSet) Selection {
	if sessions.Len() == 0 {
		return Nothing()
	}
	s.Required = append(slices.Clip(s.Required), sessions)
	return s
}

// Alternatives returns selections without Added that together keep what s does.
func (s Selection) Alternatives() []Selection {
	if s.Added.Len() == 0 {
		return []Selection{s}
	}
	added := Selection{Required: []*SessionSet{s.Added}, Excluded: s.Excluded, Shallow: s.Shallow}
	if span, isBounded := s.Added.span(); isBounded && span.Last.Seconds < math.MaxInt64 {
		added.Since, added.Until = &span.First, &pcapio.Time{Seconds: span.Last.Seconds + 1}
	}
	s.Added = nil
	return []Selection{s, added}
}

// Only returns s with some sessions in place of its IDs and Sessions. If there are none, it returns Nothing.
func (s Selection) Only(sessions *SessionSet) Selection {
	if sessions.Len() == 0 {
		return Nothing()
	}
	s.IDs, s.Sessions = nil, sessions
	return s
}

// AddNetworks adds a comma list of addresses, networks such as 10.0.0.0/8, and
// ranges such as 10.0.0.5-10.0.0.9.
func (s *Selection) AddNetworks(text string) error {
	var lists [][]netip.Prefix
	err := AddList(&lists, text, parseNetworks)
	for _, list := range lists {
		s.Networks = append(s.Networks, list...)
	}
	return err
}

// AddPorts adds a comma list of ports, ranges such as 8000-8100, and names of
// services.
func (s *Selection) AddPorts(text string) error { return AddList(&s.Ports, text, parsePorts) }

// AddProtocols adds a comma list of IP protocols, by name or number.
func (s *Selection) AddProtocols(text string) error {
	return AddList(&s.Protocols, text, parseProtocol)
}

// AddCommunityIDs adds a comma list of Community IDs.
func (s *Selection) AddCommunityIDs(text string) error {
	return AddList(&s.CommunityIDs, text, dissect.ParseCommunityID)
}

// AddIDs adds a comma list of session numbers.
func (s *Selection) AddIDs(text string) error { return AddList(&s.IDs, text, parseID) }

// AddPackets adds a comma list of Wireshark's frame numbers, which count from 1,
// and of ranges such as 100-200 or 100-.
func (s *Selection) AddPackets(text string) error { return AddList(&s.Packets, text, parsePackets) }

// maxItemLength is more than any item needs. An error quotes no more.
const maxItemLength = 120

// AddList appends every item of a list, or none if one is wrong. Commas or line
// breaks part the items.
func AddList[T any](list *[]T, text string, parse func(item string) (T, error)) error {
	var values []T
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = strings.TrimFunc(item, isBlank)
		if item == "" {
			continue
		}
		value, err := parse(item)
		switch {
		case err != nil && len(item) > maxItemLength:
			return fmt.Errorf("%.40q… is too long for one item; put commas between the items", item)
		case err != nil && len(text) > maxItemLength:
			return fmt.Errorf("item %d: %w", len(values)+1, err)
		case err != nil:
			return err
		}
		values = append(values, value)
	}
	// An unset variable in a script must not select everything.
	if len(values) == 0 {
		return errors.New("the value is empty")
	}
	*list = append(*list, values...)
	return nil
}

// isBlank reports whether r is a space, or an invisible mark that is copied
// along with text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// cutRange splits "A-B". Without a dash, both ends are the whole text.
func cutRange(text string) (first, last string) {
	first, last, isRange := strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
	if !isRange {
		return text, text
	}
	return strings.TrimSpace(first), strings.TrimSpace(last)
}

func backwards(text string) error {
	return fmt.Errorf("the range %q runs backwards; write the lower end first", text)
}

func parsePorts(text string) (PortRange, error) {
	if named, ok := dissect.ServiceNamed(text); ok {
		return PortRange{First: named.Port, Last: named.Port}, nil
	}
	from, to := cutRange(text)
	first, errFirst := strconv.ParseUint(from, 10, 16)
	last, errLast := strconv.ParseUint(to, 10, 16)
	switch {
	case errFirst != nil || errLast != nil:
		return PortRange{}, fmt.Errorf("%q is not a port; write a number from 0 to 65535, a range like 8000-8100, or a name like https", text)
	case first > last:
		return PortRange{}, backwards(text)
	}
	return PortRange{First: uint16(first), Last: uint16(last)}, nil
}

func parseProtocol(text string) (uint8, error) {
	if number, err := strconv.ParseUint(text, 10, 8); err == nil {
		return uint8(number), nil
	}
	_, isService := dissect.ServiceNamed(text)
	switch number, ok := dissect.ProtocolNumber(text); {
	case ok:
		return number, nil
	case isService:
		return 0, fmt.Errorf("%q is a service, not an IP protocol; select it with -port %s", text, text)
	}
	return 0, fmt.Errorf("%q is not an IP protocol; write a name like tcp, udp, icmp, icmpv6 or gre, or a number from 0 to 255 (for arp, ip or ip6, use -f)", text)
}

func parseID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a session number; those are the ids that capsplit list prints, from 0", text)
	}
	return id, checkUngrouped(text)
}

// checkUngrouped refuses an item that looks like the end of a number such as 1,050.
func checkUngrouped(item string) error {
	if digits, _ := cutRange(item); len(digits) == 3 && digits[0] == '0' {
		return fmt.Errorf("%q looks like part of a number; commas separate items here, so write thousands without them", item)
	}
	return nil
}

func parsePackets(text string) (PacketRange, error) {
	from, to := cutRange(text)
	first, errFirst := units.Count(from)
	last, errLast := units.Count(to)
	if to == "" {
		last, errLast = 1<<64-1, nil
	}
	switch {
	case errFirst != nil || errLast != nil:
		return PacketRange{}, fmt.Errorf("%q is not a frame number; write one like 42, or a range like 100-200", text)
	case first > last:
		return PacketRange{}, backwards(text)
	case first == 0:
		return PacketRange{}, errors.New("there is no frame 0; frames count from 1, as in Wireshark")
	}
	return PacketRange{first - 1, last - 1}, checkUngrouped(text)
}
