package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A DateOrder says how to read a date such as 03/07/2017.
type DateOrder uint8

// The orders. An unknown one is taken from the first date that can be read in only one.
const (
	UnknownOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// ParseZone reads UTC, an offset such as -03:00, or a name such as Europe/Berlin.
func ParseZone(text string) (*time.Location, error) {
	if zone, ok := fixedZone(strings.ToUpper(text)); ok {
		return zone, nil
	}
	// Without a slash it would be an abbreviation, which means several zones, or this machine's own.
	if zone, err := time.LoadLocation(text); err == nil && strings.Contains(text, "/") {
		return zone, nil
	}
	return nil, fmt.Errorf("%q is not a zone that this system knows; write UTC, an offset such as -03:00, or a name such as Europe/Berlin", text)
}

func fixedZone(text string) (*time.Location, bool) {
	offset := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(text, "UTC"), "GMT"))
	if text == "Z" || offset == "" && text != "" {
		return time.UTC, true
	}
	if len(offset) == 2 || len(offset) > 2 && offset[2] == ':' {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range [...]string{"-07:00", "-0700", "-07"} {
		if parsed, err := time.Parse(layout, offset); err == nil {
			_, seconds := parsed.Zone()
			return time.FixedZone(offset, seconds), true
		}
	}
	return nil, false
}

// A moment is a time as a cell gives it: the start of a day, a minute, a second or a part of one.
type moment struct {
	time.Time
	// length is how long that unit is.
	length time.Duration
}

// errUnknownOrder means that a date must wait for another that shows the order.
var errUnknownOrder = errors.New("the day or the month could come first")

// A clock reads the times of one file.
type clock struct {
	zone     *time.Location
	order    DateOrder
	pmBefore int
	// orderShownBy is the date from which the order was taken.
	orderShownBy string
	// plainHours has a bit for each hour that was written without AM or PM.
	plainHours uint32

	// Neighbouring rows often have the same time.
	lastText   string
	lastMoment moment
}

var patterns = sync.OnceValue(func() (p struct{ epoch, date, clock *regexp.Regexp }) {
	p.epoch = regexp.MustCompile(`^@?(\d+)(?:[.,](\d+))?$`)
	p.date = regexp.MustCompile(`^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?(\d{1,4}|[A-Z]{3,9})(?:ST|ND|RD|TH)?[-/. ]+(\d{1,2}|[A-Z]{3,9})(?:ST|ND|RD|TH)?[-/., ]+(\d{1,4})`)
	p.clock = regexp.MustCompile(`^(?:T|_|,? (?:AT )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([AP])\.?M\.?)? ?(.*)$`)
	return p
})

func (c *clock) parse(cell string) (m moment, err error) {
	if cell == c.lastText {
		return c.lastMoment, nil
	}
	text := strings.ToUpper(strings.Join(strings.Fields(cell), " "))
	if digits := patterns().epoch.FindStringSubmatch(text); digits != nil {
		m, err = parseEpoch(text, digits[1], digits[2])
	} else {
		m, err = c.parseCalendar(text)
	}
	if err != nil {
		return m, fmt.Errorf("%q %w", cell, err)
	}
	c.lastText, c.lastMoment = cell, m
	return m, nil
}

func parseEpoch(text, whole, fraction string) (moment, error) {
	const year5000, serial1954, serial2119, year1970, year2100 = 95_617_584_000, 20_000, 80_000, 1970_00_00, 2100_00_00
	seconds, err := strconv.ParseInt(whole, 10, 64)
	switch forced := text[0] == '@'; {
	case err != nil || seconds >= year5000:
		return moment{}, errors.New("is too large for seconds since 1970; write milliseconds as a fraction, like 1714564800.123")
	case !forced && (seconds >= serial1954 && seconds < serial2119 || seconds >= year1970 && seconds < year2100):
		return moment{}, errors.New("could be seconds since 1970, or a date as a number; write a date like 2024-05-01 12:00:00, or put @ before seconds")
	}
	nanos, length := parseFraction(fraction)
	return moment{time.Unix(seconds, int64(nanos)), length}, nil
}

// parseFraction returns the nanoseconds that the digits after a point stand for, and the worth of the last digit.
func parseFraction(digits string) (nanos int, length time.Duration) {
	length = time.Second
	for i := range min(len(digits), 9) {
		length /= 10
		nanos += int(digits[i]-'0') * int(length)
	}
	return nanos, length
}

var errNotATime = errors.New("is not a time; write one like 2024-05-01 12:00:00+02:00, or seconds since 1970 with all their digits")

func (c *clock) parseCalendar(text string) (moment, error) {
	date := patterns().date.FindStringSubmatch(text)
	if date == nil {
		return moment{}, errNotATime
	}
	year, month, day, err := c.parseDate(date[1], date[2], date[3], date[0])
	if err != nil {
		return moment{}, err
	}
	wall := moment{time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC), 24 * time.Hour}
	if wall.Day() != day || int(wall.Month()) != month {
		return moment{}, errors.New("names a day that does not exist")
	}
	zone := strings.TrimSpace(text[len(date[0]):])
	if parts := patterns().clock.FindStringSubmatch(text[len(date[0]):]); parts != nil {
		if wall, err = c.addClock(wall.Time, parts[1], parts[2], parts[3], parts[4], parts[5]); err != nil {
			return moment{}, err
		}
		zone = parts[6]
	}
	wall.Time, err = c.inZone(wall.Time, zone)
	return wall, err
}

func (c *clock) parseDate(first, second, third, whole string) (year, month, day int, err error) {
	a, b, year := number(first), number(second), number(third)
	switch {
	case len(first) == 4 && a > 0:
		return a, cmp.Or(b, monthNamed(second)), year, nil
	case len(third) != 4 && len(third) != 2:
		return 0, 0, 0, errNotATime
	case monthNamed(first) > 0:
		month, day = monthNamed(first), b
	case monthNamed(second) > 0:
		month, day = monthNamed(second), a
	case a == 0 || b == 0:
		return 0, 0, 0, errNotATime
	case len(third) == 2 && (c.order == UnknownOrder || c.orderShownBy != ""):
		return 0, 0, 0, errors.New("has a year of two digits, which could come first or last; write four, or give --label-dates dmy or mdy")
	default:
		month, day, err = c.inOrder(a, b, whole)
	}
	if len(third) == 2 {
		year = 1970 + (year+30)%100
	}
	return year, month, day, err
}

func (c *clock) inOrder(a, b int, date string) (month, day int, err error) {
	shown := UnknownOrder
	if a > 12 && b <= 12 {
		shown = DayFirst
	} else if b > 12 && a <= 12 {
		shown = MonthFirst
	}
	if c.order == UnknownOrder && shown != UnknownOrder {
		c.order, c.orderShownBy = shown, date
	}
	switch {
	case shown != UnknownOrder && shown != c.order:
		return 0, 0, fmt.Errorf("has its day and month the other way round than %s; write all dates in one order", cmp.Or(c.orderShownBy, "--label-dates says"))
	case c.order == UnknownOrder && a != b && a <= 12:
		return 0, 0, errUnknownOrder
	case c.order == DayFirst:
		return b, a, nil
	}
	return a, b, nil
}

// number returns 0 for what is none.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func monthNamed(text string) int {
	for month := time.January; month <= time.December && len(text) >= 3 && text[0] > '9'; month++ {
		if strings.HasPrefix(strings.ToUpper(month.String()), text) {
			return int(month)
		}
	}
	return 0
}

func (c *clock) addClock(day time.Time, hours, minutes, seconds, fraction, half string) (moment, error) {
	hour, minute, second := number(hours), number(minutes), number(seconds)
	switch {
	case hour > 23 || minute > 59 || second > 60 || half != "" && hour > 12:
		return moment{}, errors.New("names a time of day that does not exist")
	case half == "A":
		hour %= 12
	case half == "P":
		hour = hour%12 + 12
	case hour > 0 && hour < c.pmBefore:
		hour += 12
	default:
		c.plainHours |= 1 << hour
	}
	nanos, length := parseFraction(fraction)
	if seconds == "" {
		length = time.Minute
	}
	return moment{day.Add(time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(nanos)), length}, nil
}

// lacksAfternoon reports whether the hours look like those of a working day on a 12-hour clock.
func (c *clock) lacksAfternoon() bool {
	const small, midnightOrLate = 0b1111_1110, 1 | (1<<24 - 1<<13)
	return c.pmBefore == 0 && c.plainHours&small != 0 && c.plainHours&midnightOrLate == 0
}

// inZone returns the time at which the clocks of a zone showed what wall shows in UTC.
func (c *clock) inZone(wall time.Time, name string) (time.Time, error) {
	zone, named := fixedZone(name)
	switch {
	case named:
	case name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "":
		return wall, errNotATime
	case name != "":
		return wall, fmt.Errorf("has a zone that could mean several; write an offset such as -03:00 in place of %s", name)
	case c.zone == nil:
		return wall, errors.New("has no time zone; give the file's with --label-zone, such as UTC, -03:00 or Europe/Berlin")
	default:
		zone = c.zone
	}
	// The offsets a day before and a day after are the only ones that can hold.
	var found []time.Time
	for _, shift := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(shift).In(zone).Zone()
		candidate := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := candidate.In(zone).Zone(); actual == offset && (found == nil || !found[0].Equal(candidate)) {
			found = append(found, candidate)
		}
	}
	if len(found) != 1 {
		return wall, fmt.Errorf("came twice or never in %s, where the clocks were changed; add its offset, such as +02:00", zone)
	}
	return found[0], nil
}
