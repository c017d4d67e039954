package truth

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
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
	parser units.TimeParser
	// The units are those of the file's columns.
	startUnit, endUnit, durationUnit time.Duration
	order                            DateOrder
	// orderShownBy is the date from which the order was taken, unless the user gave it.
	orderShownBy string
	hours        hourReader
	span         timeSpan

	// Neighbouring rows often have the same time, so the last one is kept.
	lastCell string
	lastUnit time.Duration
	lastTime units.Timestamp
}

func newTimeReader(h *header, o *Options) *timeReader {
	r := &timeReader{
		order: o.Dates, hours: hourReader{pmBefore: o.PMBefore},
		startUnit:    cmp.Or(h.columns[startField].unit, h.columns[timestampField].unit),
		endUnit:      cmp.Or(h.columns[endField].unit, h.columns[lastField].unit),
		durationUnit: cmp.Or(h.columns[durationField].unit, time.Second),
	}
	r.parser = units.TimeParser{Source: units.Spreadsheet, Zone: o.Zone, MonthAndDay: r.monthAndDay, Hour: r.hours.read}
	return r
}

// timeCells are the cells of a row that say when it applies.
type timeCells struct {
	start, end, duration string
	// isFlow says that the row is one flow, so it ends even if no cell says when.
	isFlow bool
}

// setPeriod sets the times of a row.
func (r *timeReader) setPeriod(c *conditions, cells timeCells) error {
	c.start, c.end = math.MinInt64, math.MaxInt64
	var start, end units.Timestamp
	var startErr, endErr error
	hasStart := !isAny(cells.start)
	if hasStart {
		start, startErr = r.parse(cells.start, r.startUnit)
		c.start = nanoseconds(start.Time)
	}
	switch {
	case !isAny(cells.end):
		end, endErr = r.parse(cells.end, r.endUnit)
		// 10:20 ends a period as 10:20:00 does, but a flow some time in that minute.
		if end.Precision == time.Minute && !cells.isFlow {
			end.Precision = time.Second
		}
		c.end = nanoseconds(end.Add(end.Precision - 1))
	case cells.isFlow && hasStart:
		var duration time.Duration
		duration, endErr = parseDuration(cells.duration, r.durationUnit)
		c.end, c.lacksEnd = nanoseconds(start.Add(start.Precision-1).Add(duration)), isAny(cells.duration)
	}
	switch err := cmp.Or(startErr, endErr); {
	case err != nil:
		return err
	case cells.isFlow && hasStart:
		c.precision = uint8(max(0, slices.Index(precisions[:], start.Precision)))
		// Exporters write some flows that end before they start, where packets were out of order.
		c.end = max(c.end, nanoseconds(start.Add(start.Precision-1)))
	case c.start > c.end:
		return fmt.Errorf("the row ends at %q, before it starts at %q; correct one of them", cells.end, cells.start)
	}
	return nil
}

func (r *timeReader) parse(cell string, unit time.Duration) (units.Timestamp, error) {
	if cell == r.lastCell && unit == r.lastUnit {
		return r.lastTime, nil
	}
	plain, err := plainEpoch(cell, unit)
	if err != nil {
		return units.Timestamp{}, err
	}
	r.hours.latest = 0
	stamp, err := r.parser.Parse(plain)
	switch {
	case errors.Is(err, units.ErrNoZone):
		return stamp, fmt.Errorf("%w; give the file's with --label-zone, such as UTC, -03:00 or Europe/Berlin", err)
	case err != nil && isOnlyClock(cell):
		return stamp, fmt.Errorf("%q is not a time, since it has no date; if a spreadsheet has cut it off, use the file as it was published", cell)
	case err != nil:
		return stamp, err
	}
	r.hours.keep(stamp.Location() == r.parser.Zone)
	r.hours.hasFractions = r.hours.hasFractions || stamp.Precision < time.Second
	r.span.add(stamp, strings.Contains(cell, ":"))
	r.lastCell, r.lastUnit, r.lastTime = cell, unit, stamp
	return stamp, nil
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
