package units

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/text"
)

// A Timestamp is a time as it was written.
type Timestamp struct {
	// Time is in the parser's Zone if the text needed one, and otherwise in UTC.
	time.Time
	// Precision is the smallest unit that was written: a day, a minute, a second
	// or a decimal fraction of one.
	Precision time.Duration
}

// A TimeSource says who wrote a time, which decides what a bare number means.
type TimeSource uint8

const (
	// Person may mean a date by 20240501, so such a number needs an @ before it.
	Person TimeSource = iota
	// Spreadsheet is like Person, and may also write a date as a count of days.
	Spreadsheet
	// Log writes only seconds or milliseconds since 1970.
	Log
)

// A TimeParser reads seconds since 1970, or a date with an optional time of day and
// zone. It refuses whatever could mean two times. The zero value takes only times
// that name their zone, and dates with the year first or with a month's name.
type TimeParser struct {
	Source TimeSource
	// Zone is that of the times that name none. If it is nil, they give ErrNoZone.
	Zone *time.Location
	// MonthAndDay, if set, orders the first two numbers of a date such as 03/07/2017.
	// Setting it also allows years of two digits.
	MonthAndDay func(date NumericDate) (month, day int, err error)
	// Hour, if set, may change each hour that is written without AM or PM.
	Hour func(hour int) int
}

// A NumericDate is a date of three numbers that does not begin with a year of four digits.
type NumericDate struct {
	Text          string
	First, Second int
	HasShortYear  bool
}

// ErrNoZone is for a time that names no zone. The caller knows the remedy.
var ErrNoZone = errors.New("has no time zone")

var errNotATime = errors.New("is not a time; write the year first and any zone as Z or an offset, " +
	"like '2024-05-01 12:00' or 2024-05-01T12:00:00+02:00, or give seconds since 1970 with all their digits")

// Parse reads one time. An error quotes it.
func (p *TimeParser) Parse(written string) (Timestamp, error) {
	plain := strings.ToUpper(strings.Join(strings.FieldsFunc(written, text.IsBlank), " "))
	parse := p.parseCalendar
	if p.isEpoch(plain) {
		parse = p.parseEpoch
	}
	stamp, err := parse(plain)
	if err != nil {
		return Timestamp{}, fmt.Errorf("%.80q %w", written, err)
	}
	return stamp, nil
}

func (p *TimeParser) isEpoch(plain string) bool {
	c := cursor(plain)
	c.skip("@")
	if c.digits() == "" {
		return false
	}
	c.fraction()
	return c == "" || c == "." || p.Source == Log && c.skip("E")
}

func (p *TimeParser) parseEpoch(plain string) (Timestamp, error) {
	const year5000 = 95_617_584_000
	if strings.Contains(plain, "E") { // JSON allows an exponent, and Java writes one
		number, err := strconv.ParseFloat(plain, 64)
		if err != nil {
			return Timestamp{}, errNotATime
		}
		plain = strconv.FormatFloat(number, 'f', -1, 64)
	}
	c := cursor(plain)
	isSeconds := c.skip("@")
	whole := c.digits()
	nanos, precision := parseFraction(c.fraction())
	seconds, err := strconv.ParseInt(whole, 10, 63)
	switch {
	case err != nil:
		return Timestamp{}, errNotATime
	case isSeconds:
	case p.Source == Log && seconds/1000 < year5000:
		if seconds >= year5000 {
			nanos = (seconds%1000*1e9 + nanos) / 1000
			seconds /= 1000
			precision = max(precision/1000, time.Nanosecond)
		}
	case seconds >= year5000:
		return Timestamp{}, fmt.Errorf("is too large for seconds since 1970; write milliseconds as a fraction, like 1714564800.123, or @%s if it is in seconds", plain)
	default:
		if err := p.checkNotADate(seconds, plain); err != nil {
			return Timestamp{}, err
		}
	}
	return Timestamp{time.Unix(seconds, nanos).UTC(), precision}, nil
}

// checkNotADate refuses a number that is more likely a date than seconds since 1970.
func (p *TimeParser) checkNotADate(number int64, plain string) error {
	const dayIn1954, dayIn2119 = 20_000, 80_000 // as spreadsheets count them
	if p.Source == Spreadsheet && number >= dayIn1954 && number < dayIn2119 {
		return errors.New("could be seconds since 1970, or a date as a number; write a date like 2024-05-01 12:00:00, or put @ before seconds")
	}
	if number >= 1970_00_00 && number < 2100_00_00 {
		if date, err := time.Parse("20060102", strconv.FormatInt(number, 10)); err == nil {
			return fmt.Errorf("could be a date or seconds since 1970; write %s or @%s", date.Format(time.DateOnly), plain)
		}
	}
	return nil
}

// parseFraction returns the nanoseconds that the digits after a point stand for,
// and the value of the last digit's place.
func parseFraction(digits string) (nanos int64, precision time.Duration) {
	precision = time.Second
	for i := range min(len(digits), 9) {
		precision /= 10
		nanos += int64(digits[i]-'0') * int64(precision)
	}
	return nanos, precision
}

// A cursor is the part of a time that is still to be read, in upper case.
type cursor string

// skip passes over the first of the prefixes that comes next, if any does.
func (c *cursor) skip(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(string(*c), prefix) {
			*c = (*c)[len(prefix):]
			return true
		}
	}
	return false
}

// take reads all the characters from low to high that come next.
func (c *cursor) take(low, high byte) string {
	rest, end := string(*c), 0
	for end < len(rest) && low <= rest[end] && rest[end] <= high {
		end++
	}
	*c = cursor(rest[end:])
	return rest[:end]
}

func (c *cursor) digits() string  { return c.take('0', '9') }
func (c *cursor) letters() string { return c.take('A', 'Z') }

// fraction reads the digits after a decimal point or comma, if one comes next.
func (c *cursor) fraction() string {
	if !c.skip(".", ",") {
		return ""
	}
	return c.digits()
}
