package match

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// clockSlack is how far from a session an event may lie, since a sensor and a
// recorder have different clocks.
const clockSlack = time.Minute

// A Span is the times of a session's earliest and latest packets.
type Span struct{ First, Last pcapio.Time }

// ends are a session's two ends, the lower first.
type ends [2]netip.AddrPort

func endsOf(a, b netip.AddrPort, hasPorts bool) ends {
	if !hasPorts {
		a, b = netip.AddrPortFrom(a.Addr(), 0), netip.AddrPortFrom(b.Addr(), 0)
	}
	if a.Compare(b) > 0 {
		return ends{b, a}
	}
	return ends{a, b}
}

// An event is what a log line says of its session, besides its ends.
type event struct {
	when                 pcapio.Time
	protocol             uint8
	hasTime, hasProtocol bool
}

func (e event) mayHavePorts() bool {
	return !e.hasProtocol || e.protocol == dissect.TCP || e.protocol == dissect.UDP || e.protocol == dissect.SCTP
}

// fits reports whether the event may be about a session that has its ends.
func (e event) fits(protocol uint8, span Span) bool {
	// Zeek calls both ICMP and ICMPv6 icmp.
	isSameProtocol := e.protocol == protocol || isICMP(e.protocol) && isICMP(protocol)
	if e.hasProtocol && !isSameProtocol {
		return false
	}
	return !e.hasTime || span.First.Sub(e.when) <= clockSlack && e.when.Sub(span.Last) <= clockSlack
}

func isICMP(protocol uint8) bool { return protocol == dissect.ICMP || protocol == dissect.ICMPv6 }

// eventFields are the fields of a logged event, as text.
type eventFields struct {
	communityID, protocol, time string
	addresses, ports            [2]string
}

// errNoSession is for an event that is about something else, such as the sensor's statistics.
var errNoSession = errors.New("the event has neither a Community ID nor two addresses")

func (s *Set) addEvent(fields *eventFields) error {
	id, idErr := dissect.ParseCommunityID(fields.communityID)
	hasID := idErr == nil
	switch {
	case fields.communityID != "" && !hasID:
		return idErr
	case hasID && fields.addresses[0] == "":
		return s.add(fields.communityID)
	case fields.addresses[0] == "" || fields.addresses[1] == "":
		return errNoSession
	}
	var e event
	e.protocol, e.hasProtocol = parseProtocol(fields.protocol)
	hasPorts := fields.ports != [2]string{} && e.mayHavePorts()
	both, err := fields.parseEnds(hasPorts)
	if err != nil {
		return err
	}
	e.hasTime = fields.time != ""
	if e.hasTime {
		e.when, err = parseTime(fields.time)
		if err != nil {
			return err
		}
	}
	if hasID {
		s.begin(fields.communityID)
		insert(s, &s.communityIDs, id)
	} else {
		s.begin(fields.describe(both, hasPorts))
	}
	// The ends are a key even beside a Community ID, since a sensor may use its own seed.
	insert(s, &s.events, endsOf(both[0], both[1], hasPorts))
	if s.details == nil {
		s.details = map[int32]event{}
	}
	s.details[s.latest()] = e
	return nil
}

func parseProtocol(name string) (number uint8, known bool) {
	if number, err := strconv.ParseUint(name, 10, 8); err == nil {
		return uint8(number), true
	}
	if strings.EqualFold(name, "IPv6-ICMP") {
		return dissect.ICMPv6, true
	}
	return dissect.ProtocolNumber(strings.ToLower(name))
}

// parseEnds returns the two ends in the event's order.
func (f *eventFields) parseEnds(hasPorts bool) (both [2]netip.AddrPort, err error) {
	for i := range both {
		address, ok := filter.ParseAddress(f.addresses[i])
		if !ok {
			return both, fmt.Errorf("%s in the event is not an address", quote(f.addresses[i]))
		}
		port, err := strconv.ParseUint(f.ports[i], 10, 16)
		if hasPorts && err != nil {
			return both, fmt.Errorf("%s in the event is not a port", quote(f.ports[i]))
		}
		both[i] = netip.AddrPortFrom(address, uint16(port))
	}
	return both, nil
}

// describe returns the text that stands for an event without a Community ID.
func (f *eventFields) describe(both [2]netip.AddrPort, hasPorts bool) string {
	spell := func(end netip.AddrPort) string {
		if hasPorts {
			return end.String()
		}
		return end.Addr().String()
	}
	return strings.TrimSpace(strings.ToLower(f.protocol) + " " + spell(both[0]) + " " + spell(both[1]) + " " + f.time)
}

func parseTime(text string) (pcapio.Time, error) {
	parser := units.TimeParser{Source: units.Log}
	stamp, err := parser.Parse(text)
	if err != nil {
		return pcapio.Time{}, fmt.Errorf("%s in the event is not a time with a zone, or seconds since 1970", quote(text))
	}
	return pcapio.Time{Seconds: stamp.Unix(), Nanos: int32(stamp.Nanosecond())}, nil
}
