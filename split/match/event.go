package match

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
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
	when               pcapio.Time
	protocol           uint8
	timed, hasProtocol bool
}

func (e event) fits(protocol uint8, span Span) bool {
	isICMP := func(protocol uint8) bool { return protocol == dissect.ICMP || protocol == dissect.ICMPv6 }
	// Zeek calls both kinds icmp.
	if e.hasProtocol && e.protocol != protocol && (!isICMP(e.protocol) || !isICMP(protocol)) {
		return false
	}
	return !e.timed || span.First.Sub(e.when) <= clockSlack && e.when.Sub(span.Last) <= clockSlack
}

// A logLine has the fields of an event, as text.
type logLine struct {
	communityID, protocol, time string
	addresses, ports            [2]string
}

// errNoSession is for an event that is about something else, such as the sensor's statistics.
var errNoSession = errors.New("the event has neither a Community ID nor two addresses")

func (s *Set) addEvent(l *logLine) error {
	id, idErr := dissect.ParseCommunityID(l.communityID)
	switch {
	case l.communityID != "" && idErr != nil:
		return idErr
	case idErr == nil && l.addresses[0] == "":
		return s.add(l.communityID)
	case l.addresses[0] == "" || l.addresses[1] == "":
		return errNoSession
	}
	key, e, text, err := l.parse()
	if err != nil {
		return err
	}
	// The ends are filed as well, since a sensor may have its own seed for Community IDs.
	s.begin(cmp.Or(l.communityID, text))
	if idErr == nil {
		file(s, &s.communityIDs, id)
	}
	file(s, &s.events, key)
	if s.details == nil {
		s.details = map[int32]event{}
	}
	s.details[int32(len(s.texts)-1)] = e
	return nil
}

func (l *logLine) parse() (key ends, e event, text string, err error) {
	if number, err := strconv.ParseUint(l.protocol, 10, 8); err == nil {
		e.protocol, e.hasProtocol = uint8(number), true
	} else if strings.EqualFold(l.protocol, "IPv6-ICMP") {
		e.protocol, e.hasProtocol = dissect.ICMPv6, true
	} else {
		e.protocol, e.hasProtocol = dissect.ProtocolNumber(strings.ToLower(l.protocol))
	}
	hasPorts := l.ports != [2]string{} && (!e.hasProtocol || e.protocol == dissect.TCP || e.protocol == dissect.UDP || e.protocol == dissect.SCTP)
	words := []string{strings.ToLower(l.protocol)}
	for i := range key {
		address, err := netip.ParseAddr(l.addresses[i])
		if err != nil {
			return key, e, "", fmt.Errorf("%s in the event is not an address", quote(l.addresses[i]))
		}
		port, err := strconv.ParseUint(l.ports[i], 10, 16)
		key[i] = netip.AddrPortFrom(address, uint16(port))
		if !hasPorts {
			words = append(words, address.String())
		} else if words = append(words, key[i].String()); err != nil {
			return key, e, "", fmt.Errorf("%s in the event is not a port", quote(l.ports[i]))
		}
	}
	e.timed = l.time != ""
	if e.timed {
		e.when, err = parseTime(l.time)
	}
	return endsOf(key[0], key[1], hasPorts), e, strings.TrimSpace(strings.Join(append(words, l.time), " ")), err
}

// parseTime reads seconds or milliseconds since 1970, or ISO 8601.
func parseTime(text string) (pcapio.Time, error) {
	const maxSeconds = 1e11
	if number, err := strconv.ParseFloat(text, 64); err == nil && 0 <= number && number < 1000*maxSeconds {
		if number >= maxSeconds {
			number /= 1000
		}
		seconds, fraction := math.Modf(number)
		return pcapio.Time{Seconds: int64(seconds), Nanos: int32(fraction * 1e9)}, nil
	}
	for _, layout := range [...]string{"2006-01-02T15:04:05Z0700", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return pcapio.Time{Seconds: t.Unix(), Nanos: int32(t.Nanosecond())}, nil
		}
	}
	return pcapio.Time{}, fmt.Errorf("%s in the event is not a time with a zone, or seconds since 1970", quote(text))
}

// A scalar is a JSON string or number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	if string(data) != "null" {
		*s = scalar(data)
	}
	return nil
}

// jsonEvent has the fields of Suricata's eve.json and of Zeek's logs.
type jsonEvent struct {
	CommunityID scalar `json:"community_id"`
	Protocol    scalar `json:"proto"`

	EventType  scalar `json:"event_type"`
	Timestamp  scalar `json:"timestamp"`
	Source     scalar `json:"src_ip"`
	SourcePort scalar `json:"src_port"`
	Target     scalar `json:"dest_ip"`
	TargetPort scalar `json:"dest_port"`
	Flow       struct {
		Start scalar `json:"start"`
	} `json:"flow"`
	Netflow struct {
		Start scalar `json:"start"`
	} `json:"netflow"`

	Time           scalar `json:"ts"`
	Originator     scalar `json:"id.orig_h"`
	OriginatorPort scalar `json:"id.orig_p"`
	Responder      scalar `json:"id.resp_h"`
	ResponderPort  scalar `json:"id.resp_p"`
}

func (j *jsonEvent) line() *logLine {
	either := func(values ...scalar) string { return string(cmp.Or(values...)) }
	when := either(j.Timestamp, j.Time)
	if j.EventType == "flow" || j.EventType == "netflow" { // these are written long after the session's end
		when = either(j.Flow.Start, j.Netflow.Start, j.Timestamp)
	}
	return &logLine{
		communityID: string(j.CommunityID), protocol: string(j.Protocol), time: when,
		addresses: [2]string{either(j.Source, j.Originator), either(j.Target, j.Responder)},
		ports:     [2]string{either(j.SourcePort, j.OriginatorPort), either(j.TargetPort, j.ResponderPort)},
	}
}

// zeekLine reads the cells of a tab-separated log, under the names of its columns.
func zeekLine(columns, cells []string) *logLine {
	l := new(logLine)
	for i, cell := range cells[:min(len(cells), len(columns))] {
		if cell == "-" || cell == "(empty)" {
			continue
		}
		switch columns[i] {
		case "ts":
			l.time = cell
		case "id.orig_h":
			l.addresses[0] = cell
		case "id.orig_p":
			l.ports[0] = cell
		case "id.resp_h":
			l.addresses[1] = cell
		case "id.resp_p":
			l.ports[1] = cell
		case "proto":
			l.protocol = cell
		case "community_id":
			l.communityID = cell
		}
	}
	return l
}

// guessZeekColumns returns the columns of a line that grep or zeek-cut has parted
// from its header, or nil if it is no such line.
func guessZeekColumns(cells []string) []string {
	isAddress := func(cell string) bool { _, err := netip.ParseAddr(cell); return err == nil }
	for at := 0; at+4 <= len(cells); at++ {
		if !isAddress(cells[at]) || !isNumber(cells[at+1]) || !isAddress(cells[at+2]) || !isNumber(cells[at+3]) {
			continue
		}
		columns := append(make([]string, at), "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "")
		if _, err := parseTime(cells[0]); err == nil {
			columns[0] = "ts"
		}
		if at+4 < len(cells) && (cells[at+4] == "tcp" || cells[at+4] == "udp" || cells[at+4] == "icmp") {
			columns[at+4] = "proto"
		}
		return columns
	}
	return nil
}
