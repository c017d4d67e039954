package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/capsplit/capsplit/internal/units"
)

// A DateOrder says how to read a date such as 03/07/2017.
type DateOrder uint8

// The orders. An unknown one is taken from the first date that only one order fits.
const (
	unknownOrder DateOrder = iota
	DayFirst
	MonthFirst
)

// errUnknownOrder means that a date cannot be read until another one shows the order.
var errUnknownOrder = errors.New("the day or the month could come first")

// A timeReader reads the times of one truth file, and learns from them how the file writes dates.
type timeReader struct {
	parser   units.TimeParser
	order    DateOrder
	pmBefore int
	// orderShownBy is the date from which the order was taken, unless the user gave it.
	orderShownBy string
	// plainHours has a bit for each hour that was written without AM or PM.
	plainHours uint32

	// Neighbouring rows often have the same time, so the last one is kept.
	lastCell string
	lastTime units.Timestamp
}

func newTimeReader(o TruthOptions) *timeReader {
	r := &timeReader{order: o.Dates, pmBefore: o.PMBefore}
	r.parser = units.TimeParser{Source: units.Spreadsheet, Zone: o.Zone, MonthAndDay: r.monthAndDay, Hour: r.hour}
	return r
}

// timeCells are the cells of a row that say when its rule applies.
type timeCells struct {
	start, end, duration string
	// isFlow says that the row is one flow, so it has an end even if no cell gives one.
	isFlow bool
}

// period returns the first and the last nanosecond of a row, counted from 1970.
func (r *timeReader) period(cells timeCells) (first, last int64, err error) {
	first, last = math.MinInt64, math.MaxInt64
	var start, end units.Timestamp
	var startErr, endErr error
	if !isAny(cells.start) {
		start, startErr = r.parse(cells.start)
		first = nanoseconds(start.Time)
	}
	switch {
	case !isAny(cells.end):
		end, endErr = r.parse(cells.end)
		// 10:20 ends a period as 10:20:00 does, but a date alone includes its whole day.
		if end.Precision == time.Minute {
			end.Precision = time.Second
		}
		last = nanoseconds(end.Add(end.Precision - 1))
	case cells.isFlow && !isAny(cells.start):
		var duration time.Duration
		duration, endErr = parseMicroseconds(cells.duration)
		last = nanoseconds(start.Add(start.Precision - 1).Add(duration))
	}
	err = cmp.Or(startErr, endErr)
	if err == nil && first > last {
		err = fmt.Errorf("the row ends at %q, before it starts at %q; correct one of them", cells.end, cells.start)
	}
	return first, last, err
}

func (r *timeReader) parse(cell string) (units.Timestamp, error) {
	if cell == r.lastCell {
		return r.lastTime, nil
	}
	stamp, err := r.parser.Parse(cell)
	if errors.Is(err, units.ErrNoZone) {
		err = fmt.Errorf("%w; give the file's with --label-zone, such as UTC, -03:00 or Europe/Berlin", err)
	}
	if err == nil {
		r.lastCell, r.lastTime = cell, stamp
	}
	return stamp, err
}

// monthAndDay reads a date in the file's order, which the first date with a day above 12 shows.
func (r *timeReader) monthAndDay(date units.NumericDate) (month, day int, err error) {
	isOrderGiven := r.order != unknownOrder && r.orderShownBy == ""
	if date.HasShortYear && !isOrderGiven {
		return 0, 0, errors.New("has a year of two digits, which could come first or last; write four, or give --label-dates dmy or mdy")
	}
	shown := unknownOrder
	if date.First > 12 && date.Second <= 12 {
		shown = DayFirst
	} else if date.Second > 12 && date.First <= 12 {
		shown = MonthFirst
	}
	if r.order == unknownOrder && shown != unknownOrder {
		r.order, r.orderShownBy = shown, date.Text
	}
	switch {
	case shown != unknownOrder && shown != r.order:
		return 0, 0, fmt.Errorf("has its day and month the other way round than %s; write all dates in one order", cmp.Or(r.orderShownBy, "--label-dates says"))
	case r.order == unknownOrder && date.First != date.Second && date.First <= 12:
		return 0, 0, errUnknownOrder
	case r.order == DayFirst:
		return date.Second, date.First, nil
	}
	return date.First, date.Second, nil
}

// hour reads an hour that has no AM or PM.
func (r *timeReader) hour(hour int) int {
	if hour > 0 && hour < r.pmBefore {
		return hour + 12
	}
	r.plainHours |= 1 << hour
	return hour
}

// lacksAfternoon reports whether the hours look like those of a working day on a 12-hour clock.
func (r *timeReader) lacksAfternoon() bool {
	const oneToSeven, oneToTwelve = 1<<8 - 2, 1<<13 - 2
	return r.pmBefore == 0 && r.plainHours&oneToSeven != 0 && r.plainHours&^oneToTwelve == 0
}

// parseMicroseconds takes a negative number for 0, as CIC-IDS2017 has some.
func parseMicroseconds(cell string) (time.Duration, error) {
	const longest = 1e15
	number, err := strconv.ParseFloat(cmp.Or(cell, "0"), 64)
	if err != nil || math.IsNaN(number) {
		return 0, fmt.Errorf("%q is not a duration; write a number of microseconds", cell)
	}
	return time.Duration(min(max(number, 0), longest)) * time.Microsecond, nil
}
