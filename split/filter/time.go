package filter

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/capsplit/capsplit/pcapio"
)

// SetSince keeps the packets from a moment on. The text is RFC 3339, a date with
// an optional time and zone, or seconds since the epoch. Without a zone it is
// local time.
func (s *Selection) SetSince(text string) error { return s.setTime(&s.Since, text) }

// SetUntil keeps the packets before a moment, written as for SetSince.
func (s *Selection) SetUntil(text string) error { return s.setTime(&s.Until, text) }

func (s *Selection) setTime(end **pcapio.Time, text string) error {
	moment, err := ParseTime(text)
	if err != nil {
		return err
	}
	*end = new(exactly(moment))
	return s.checkTimes()
}

// SetTimes keeps the packets from one moment up to another. A zero time sets no bound.
func (s *Selection) SetTimes(since, until time.Time) error {
	if !since.IsZero() {
		s.Since = new(exactly(since))
	}
	if !until.IsZero() {
		s.Until = new(exactly(until))
	}
	return s.checkTimes()
}

func exactly(moment time.Time) pcapio.Time {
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
	plain := strings.ToUpper(strings.Join(strings.FieldsFunc(text, isBlank), " "))
	if digits := strings.TrimPrefix(plain, "@"); digits != "" && strings.Trim(digits, "0123456789.") == "" {
		return parseEpoch(plain)
	}
	for layout, hasClock := range layouts {
		moment, err := parseInAnyZone(layout, plain, hasClock, local)
		if err == nil && moment.Location() == unknownZone {
			return time.Time{}, fmt.Errorf("%q is local time, but TZ names no zone that this system knows; correct TZ, or add Z or an offset such as +02:00", text)
		}
		if err == nil {
			return moment, nil
		}
		if cause, ok := errors.AsType[*time.ParseError](err); ok && cause.Message == ": day out of range" {
			return time.Time{}, fmt.Errorf("%q names a day that its month does not have", text)
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write the year first and any zone as Z or an offset, like '2024-05-01 12:00' or 2024-05-01T12:00:00+02:00, or give seconds since 1970", text)
}

// layouts yields the spellings of a date, and whether each has a time of day.
// They also take a fraction after the seconds, and days and hours of one digit.
func layouts(yield func(layout string, hasClock bool) bool) {
	for _, date := range [...]string{"2006-1-2T", "2006-1-2 ", "2006-1-2_", "2006/1/2 ", "Jan 2, 2006 ", "2 Jan 2006 ", "Mon, 2 Jan 2006 "} {
		for _, clock := range [...]string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
			if !yield(date+clock, true) {
				return
			}
		}
		if !yield(date[:len(date)-1], false) {
			return
		}
	}
	const compact = "20060102T150405" // ISO 8601's basic format
	yield(compact, true)
}

// parseInAnyZone reads text that may end in a zone. Of the zones that have
// names it takes only UTC, since others, such as CST and IST, mean several.
func parseInAnyZone(layout, text string, hasClock bool, local *time.Location) (time.Time, error) {
	for _, name := range [...]string{"UTC", "GMT", "Z"} {
		if rest, ok := strings.CutSuffix(text, name); ok {
			text, local = strings.TrimSpace(rest), time.UTC
			break
		}
	}
	if hasClock {
		for _, zone := range [...]string{"-07:00", "-0700", "-07", " -07:00", " -0700", " -07"} {
			if moment, err := time.Parse(layout+zone, text); err == nil {
				return moment.UTC(), nil
			}
		}
	}
	return time.ParseInLocation(layout, text, local)
}

// parseEpoch reads seconds with a fraction, exactly. A number that more likely
// means something else needs an @ before it.
func parseEpoch(text string) (time.Time, error) {
	const year5000 = 95_617_584_000
	digits, forced := strings.CutPrefix(text, "@")
	whole, fraction, _ := strings.Cut(digits, ".")
	seconds, errSeconds := strconv.ParseInt(whole, 10, 63)
	nanos, errNanos := strconv.ParseInt((fraction + "000000000")[:9], 10, 32)
	if errSeconds != nil || errNanos != nil || strings.Contains(fraction, ".") {
		return time.Time{}, fmt.Errorf("%q is not a time; write a date like 2024-05-01, or seconds since 1970 like 1714564800.5", text)
	}
	if date, err := time.Parse("20060102", digits); !forced && err == nil && date.Year() >= 1970 && date.Year() < 2100 {
		return time.Time{}, fmt.Errorf("%q could be a date or seconds since 1970; write %s or @%s", text, date.Format(time.DateOnly), text)
	}
	if !forced && seconds >= year5000 {
		return time.Time{}, fmt.Errorf("%q is too large for seconds since 1970; write milliseconds as a fraction, like 1714564800.123, or @%s if it is in seconds", text, text)
	}
	return time.Unix(seconds, nanos).UTC(), nil
}
