package truth

import "errors"

// An hourSet has a bit for each hour of the day.
type hourSet uint32

const (
	smallHours   hourSet = 1<<8 - 1<<1  // 1 to 7
	morningHours hourSet = 1<<13 - 1<<8 // 8 to 12
	// fullDayHours are those that only a 24-hour clock has.
	fullDayHours = ^(smallHours | morningHours)
)

// An hourReader reads the hours that have no AM or PM, and finds out which clock they are of.
type hourReader struct {
	pmBefore int
	// latest has the hour of the time that is being read, seen has all hours, and
	// zoneless has those of times that name no zone.
	latest, seen, zoneless hourSet
	// A program that writes a zone or fractions of a second has a 24-hour clock.
	hasFractions bool
}

func (r *hourReader) read(hour int) int {
	r.latest = 1 << hour
	if hour > 0 && hour < r.pmBefore {
		return hour + 12
	}
	return hour
}

// keep records the latest hour.
func (r *hourReader) keep(lacksZone bool) {
	r.seen |= r.latest
	if lacksZone {
		r.zoneless |= r.latest
	}
}

// check refuses hours that look like those of a working day on a 12-hour clock, unless the
// user has said which they are. CIC-IDS2017 has files of flows with only the afternoon.
func (r *hourReader) check(hasOnlyFlows bool) error {
	moved := r.seen & (1<<max(r.pmBefore, 1) - 2)
	switch {
	case r.seen&fullDayHours&^1 != 0 && moved != 0:
		return errors.New("some hours are above 12, so the small ones are in the morning; leave out --label-pm-before, or write all on one clock")
	case r.seen&fullDayHours != 0 || r.pmBefore > 0 || r.hasFractions || r.zoneless&smallHours == 0:
		return nil
	case hasOnlyFlows || r.zoneless&morningHours != 0:
		return errors.New("the hours go from 1 to 12 without AM or PM; if the small ones are in the afternoon, " +
			"as in CIC-IDS2017, give --label-pm-before 8, and if they are in the morning, --label-pm-before 1")
	}
	return nil
}
