package filter

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

// SetSince keeps the packets from a moment on. The text is RFC 3339, a date with
// an optional time and zone, or seconds since the epoch. Without a zone it is
// local time.
func (s *Selection) SetSince(text string) error { return s.setTime(&s.Since, text) }

// SetUntil keeps the packets before a moment, written as for SetSince.
func (s *Selection) SetUntil(text string) error { return s.setTime(&s.Until, text) }

func (s *Selection) setTime(bound **pcapio.Time, text string) error {
	moment, err := ParseTime(text)
	if err != nil {
		return err
	}
	*bound = new(captureTime(moment))
	return s.checkTimes()
}

// SetTimes keeps the packets from one moment up to another. A zero time sets no bound.
func (s *Selection) SetTimes(since, until time.Time) error {
	if !since.IsZero() {
		s.Since = new(captureTime(since))
	}
	if !until.IsZero() {
		s.Until = new(captureTime(until))
	}
	return s.checkTimes()
}

func captureTime(moment time.Time) pcapio.Time {
	return pcapio.Time{Seconds: moment.Unix(), Nanos: int32(moment.Nanosecond())}
}

func (s *Selection) checkTimes() error {
	if s.Since != nil && s.Until != nil && s.Since.Compare(*s.Until) > 0 {
		return errors.New("the time range ends before it begins; swap --since and --until")
	}
	return nil
}

// ParseTime reads a time as SetSince does. The result is in the local zone if
// the text names none, and otherwise in UTC.
func ParseTime(text string) (time.Time, error) {
	return parseTime(text, localZone(os.Getenv("TZ"), time.Local))
}

func parseTime(text string, local *time.Location) (time.Time, error) {
	parser := units.TimeParser{Zone: local}
	stamp, err := parser.Parse(text)
	if errors.Is(err, units.ErrNoZone) {
		err = fmt.Errorf("%q is local time, but TZ names no zone that this system knows; set TZ to a name such as Asia/Tokyo, or add Z or an offset such as +02:00", text)
	}
	return stamp.Time, err
}

// localZone returns the zone that package time has loaded for the variable TZ. It
// returns nil if that package has fallen back to UTC, which it does in silence for
// an unknown name and for a POSIX rule such as JST-9.
func localZone(variable string, loaded *time.Location) *time.Location {
	namesOfUTC := []string{"", "UTC", "UTC0", "GMT", "GMT0", "Etc/UTC", "Etc/GMT"}
	if loaded.String() == "UTC" && !slices.Contains(namesOfUTC, strings.TrimPrefix(variable, ":")) {
		return nil
	}
	return loaded
}
