package units

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// parseCalendar reads a date with an optional time of day and zone.
func (p *TimeParser) parseCalendar(plain string) (Timestamp, error) {
	c := cursor(withSeparators(plain))
	midnight, err := p.parseDate(&c)
	if err != nil {
		return Timestamp{}, err
	}
	sinceMidnight, precision := time.Duration(0), 24*time.Hour
	clock := c
	if clock.skip("T", "_", ", AT ", " AT ", ", ", " ") && len(clock) > 0 && isDigit(clock[0]) {
		c = clock
		sinceMidnight, precision, err = p.parseClock(&c)
	} else if c.skip("-") { // in 2024-05-01-05:00, this could begin an hour or an offset
		err = errNotATime
	}
	if err != nil {
		return Timestamp{}, err
	}
	moment, err := p.inZone(midnight.Add(sinceMidnight), strings.TrimSpace(string(c)))
	return Timestamp{moment, precision}, err
}

// withSeparators rewrites ISO 8601's basic format, 20240501T120000, in its extended one.
func withSeparators(plain string) string {
	c := cursor(plain)
	date := c.digits()
	if len(date) != 8 || !c.skip("T") {
		return plain
	}
	clock := c.digits()
	if len(clock) != 6 {
		return plain
	}
	return date[:4] + "-" + date[4:6] + "-" + date[6:] + "T" + clock[:2] + ":" + clock[2:4] + ":" + clock[4:] + string(c)
}

// parseDate returns the start of a day, as if it were in UTC.
func (p *TimeParser) parseDate(c *cursor) (time.Time, error) {
	if c.skip("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN") {
		c.letters()
		c.skip(", ", " ")
	}
	start := string(*c)
	var parts [3]string
	for i := range parts {
		for i > 0 && c.skip("-", "/", ".", ",", " ") {
			continue
		}
		parts[i] = c.digits()
		if parts[i] == "" {
			parts[i] = c.letters()
		} else {
			c.skip("ST", "ND", "RD", "TH")
		}
	}
	year, month, day, err := p.orderDate(parts, start[:len(start)-len(*c)])
	if err != nil {
		return time.Time{}, err
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if _, actualMonth, actualDay := midnight.Date(); int(actualMonth) != month || actualDay != day {
		return time.Time{}, errors.New("names a day that does not exist")
	}
	return midnight, nil
}

// orderDate decides which part of a date is which.
func (p *TimeParser) orderDate(parts [3]string, whole string) (year, month, day int, err error) {
	first, second, third := numberOrZero(parts[0]), numberOrZero(parts[1]), numberOrZero(parts[2])
	if parts[2] == "" || !isDigit(parts[2][0]) {
		return 0, 0, 0, errNotATime
	}
	if len(parts[0]) == 4 && first > 0 {
		return first, max(second, monthNamed(parts[1])), third, nil
	}
	year = third
	hasShortYear := len(parts[2]) == 2 && p.MonthAndDay != nil
	if hasShortYear {
		year = 1970 + (year+30)%100
	} else if len(parts[2]) != 4 {
		return 0, 0, 0, errNotATime
	}
	switch {
	case monthNamed(parts[0]) > 0:
		return year, monthNamed(parts[0]), second, nil
	case monthNamed(parts[1]) > 0:
		return year, monthNamed(parts[1]), first, nil
	case first == 0 || second == 0 || p.MonthAndDay == nil:
		return 0, 0, 0, errNotATime
	}
	month, day, err = p.MonthAndDay(NumericDate{whole, first, second, hasShortYear})
	return year, month, day, err
}

// parseClock reads a time of day.
func (p *TimeParser) parseClock(c *cursor) (sinceMidnight, precision time.Duration, err error) {
	hours := c.digits()
	c.skip(":")
	minutes, seconds := c.digits(), "00"
	var nanos int64
	precision = time.Minute
	if c.skip(":") {
		seconds = c.digits()
		nanos, precision = parseFraction(c.fraction())
	}
	if len(hours) > 2 || len(minutes) != 2 || len(seconds) != 2 {
		return 0, 0, errNotATime
	}
	c.skip(" ")
	isAM := c.skip("A.M.", "A.M", "AM.", "AM")
	isPM := !isAM && c.skip("P.M.", "P.M", "PM.", "PM")
	hour, minute, second := numberOrZero(hours), numberOrZero(minutes), numberOrZero(seconds)
	switch {
	case hour > 23 || minute > 59 || second > 60 || (isAM || isPM) && hour > 12:
		return 0, 0, errors.New("is not a time: that time of day does not exist")
	case isAM:
		hour %= 12
	case isPM:
		hour = hour%12 + 12
	case p.Hour != nil:
		hour = p.Hour(hour)
	}
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(nanos), precision, nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// numberOrZero reads a number of up to four digits.
func numberOrZero(word string) int {
	if word == "" || len(word) > 4 || !isDigit(word[0]) {
		return 0
	}
	number, _ := strconv.Atoi(word) // a cursor's word is all digits or all letters
	return number
}

// monthNamed returns the month whose name begins with a word of three letters or more, or 0.
func monthNamed(word string) int {
	if len(word) < 3 || isDigit(word[0]) {
		return 0
	}
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToUpper(month.String()), word) {
			return int(month)
		}
	}
	return 0
}
