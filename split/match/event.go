package match

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// An event is when a line of a log says that its connection was under way.
type event struct {
	// from is the start of the event's flow, or else the event's own time. The
	// sensor still knew of the flow at until.
	from, until pcapio.Time
	// isTimeout says that until is when the sensor gave the flow up. That may be
	// long after its last packet, and inside a later connection.
	isTimeout bool
	indicator int32
}

// errNoSession is for an event that is about something else, such as the sensor's statistics.
var errNoSession = errors.New("the event has neither a Community ID nor two addresses")

func (s *Set) addEvent(f *eventFields) error {
	id, err := dissect.ParseCommunityID(f.text[communityID])
	hasID, hasEnds := err == nil, f.text[sourceAddress] != "" && f.text[destinationAddress] != ""
	switch {
	case f.text[communityID] != "" && !hasID:
		return err
	case !hasID && !hasEnds:
		return errNoSession
	}
	var keys []eventKey
	description := f.text[communityID]
	// The ends are a key even beside a Community ID, since a sensor may use its own seed.
	if hasEnds {
		p := f.protocol()
		both, err := f.ends(p)
		if err != nil {
			return err
		}
		keys = keysOfEvent(both[0], both[1], p)
		if !hasID {
			description = strings.TrimSpace(fmt.Sprint(strings.ToLower(f.text[protocolName]), " ", both[0], " ", both[1], " ", f.firstTime()))
		}
	}
	e, err := f.times()
	if err != nil {
		return err
	}
	s.begin(strings.Clone(description)) // it may be a part of a long line
	e.indicator = s.latest()
	isTimed := f.firstTime() != ""
	if isTimed && s.misses == nil {
		s.misses = new(misses)
	}
	if hasID && isTimed {
		insertEvent(&s.eventsByID, id, e)
	} else if hasID {
		insert(s, &s.communityIDs, id)
	}
	for _, key := range keys {
		s.shapes.add(key)
		if isTimed {
			insertEvent(&s.events, key, e)
		} else {
			insert(s, &s.timeless, key)
		}
	}
	return nil
}

func (f *eventFields) firstTime() string { return cmp.Or(f.text[flowStart], f.text[ownTime]) }

// times returns the zero event if the fields have no time.
func (f *eventFields) times() (e event, err error) {
	if f.firstTime() == "" {
		return e, nil
	}
	from, err := parseTime(f.firstTime())
	if err != nil {
		return e, err
	}
	until := from
	if last := cmp.Or(f.text[flowEnd], f.text[ownTime]); last != "" && last != f.firstTime() {
		if until, err = parseTime(last); err != nil {
			return e, err
		}
	} else if duration, err := time.ParseDuration(f.text[flowDuration] + "s"); err == nil && f.text[flowStart] == "" {
		until = from.Add(duration) // Zeek's conn.log
	}
	if until.Before(from) {
		until = from
	}
	return event{from: captureTime(from), until: captureTime(until), isTimeout: f.isTimeout()}, nil
}

// isTimeout reports whether Suricata wrote an event as it dropped the flow, without saying when the flow ended.
func (f *eventFields) isTimeout() bool {
	source, kind := strings.ToLower(f.text[packetSource]), strings.ToLower(f.text[eventType])
	isLate := strings.Contains(source, "timeout") || strings.Contains(source, "flush") || kind == "flow" || kind == "netflow"
	return isLate && f.text[flowEnd] == ""
}

func parseTime(text string) (time.Time, error) {
	parser := units.TimeParser{Source: units.Log}
	stamp, err := parser.Parse(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%s in the event is not a time with a zone, or seconds since 1970; write it like 2024-05-01T12:00:00Z", quote(text))
	}
	return stamp.Time, nil
}

func captureTime(moment time.Time) pcapio.Time {
	return pcapio.Time{Seconds: moment.Unix(), Nanos: int32(moment.Nanosecond())}
}
