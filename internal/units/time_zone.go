package units

import (
	"fmt"
	"strings"
	"time"
)

// Zone reads UTC, an offset such as -03:00, or a name such as Europe/Berlin.
func Zone(text string) (*time.Location, error) {
	if offset, ok := parseOffset(strings.ToUpper(text)); ok {
		return time.FixedZone(text, int(offset.Seconds())), nil
	}
	// A name without a slash is an abbreviation, which several zones share, or this machine's own zone.
	if zone, err := time.LoadLocation(text); err == nil && strings.Contains(text, "/") {
		return zone, nil
	}
	return nil, fmt.Errorf("%q is not a zone that this system knows; write UTC, an offset such as -03:00, or a name such as Europe/Berlin", text)
}

// parseOffset reads Z, UTC, GMT, or an offset such as +02:00, -0300 or UTC+2.
func parseOffset(plain string) (offset time.Duration, ok bool) {
	if plain == "Z" || plain == "UTC" || plain == "GMT" {
		return 0, true
	}
	c := cursor(plain)
	c.skip("UTC ", "GMT ", "UTC", "GMT")
	isWest := c.skip("-")
	if !isWest && !c.skip("+") {
		return 0, false
	}
	hours, minutes := c.digits(), "00"
	if len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if c.skip(":") {
		minutes = c.digits()
	}
	c.skip(" UTC", " GMT") // as Go prints a time
	if c != "" || hours == "" || len(hours) > 2 || len(minutes) != 2 {
		return 0, false
	}
	hour, minute := numberOrZero(hours), numberOrZero(minutes)
	offset = time.Duration(hour*60+minute) * time.Minute
	if isWest {
		offset = -offset
	}
	return offset, hour <= 24 && minute < 60
}

// inZone returns the time at which the clocks of a zone showed what wall shows in
// UTC. An empty name stands for the parser's Zone.
func (p *TimeParser) inZone(wall time.Time, name string) (time.Time, error) {
	if offset, ok := parseOffset(name); ok {
		return wall.Add(-offset), nil
	}
	c := cursor(name)
	switch {
	case c.letters() != name:
		return wall, errNotATime
	case name != "":
		return wall, fmt.Errorf("has a zone that could mean several; write an offset such as -03:00 in place of %.20s", name)
	case p.Zone == nil:
		return wall, ErrNoZone
	}
	// Only the offsets of the day before and the day after can apply. They differ
	// if the clocks were changed in between.
	withOffsetOf := func(neighbour time.Time) (moment time.Time, applies bool) {
		_, offset := neighbour.In(p.Zone).Zone()
		moment = wall.Add(-time.Duration(offset) * time.Second).In(p.Zone)
		_, actual := moment.Zone()
		return moment, actual == offset
	}
	before, beforeApplies := withOffsetOf(wall.Add(-24 * time.Hour))
	after, afterApplies := withOffsetOf(wall.Add(24 * time.Hour))
	switch {
	case beforeApplies && (!afterApplies || before.Equal(after)):
		return before, nil
	case afterApplies && !beforeApplies:
		return after, nil
	}
	return wall, fmt.Errorf("came twice or never in the zone %s, where the clocks were changed; add its offset, such as +02:00", p.Zone)
}
