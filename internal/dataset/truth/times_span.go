package truth

import (
	"time"

	"github.com/capsplit/capsplit/internal/units"
)

// A timeSpan sums up the times of a file.
type timeSpan struct {
	exists           bool
	earliest, latest int64
	// These say that some time has a fraction of a second, is more than a clock's
	// hour and minute, or is no multiple of 1,000 seconds.
	hasFractions, hasSeconds, hasExactTime bool
}

func (s *timeSpan) add(stamp units.Timestamp, hasClock bool) {
	when := nanoseconds(stamp.Time)
	if !s.exists {
		*s = timeSpan{exists: true, earliest: when, latest: when}
	}
	s.earliest, s.latest = min(s.earliest, when), max(s.latest, when)
	s.hasFractions = s.hasFractions || stamp.Nanosecond() != 0
	s.hasSeconds = s.hasSeconds || stamp.Second() != 0 || !hasClock || stamp.Precision < time.Second
	s.hasExactTime = s.hasExactTime || when%int64(1000*time.Second) != 0
}

// grain returns the precision that the times have, if that may be less than they show, or 0.
// Spreadsheets and pandas write 9:20 as 09:20:00, and 1421927414 as 1421927414.0.
func (s *timeSpan) grain() time.Duration {
	switch {
	case s.hasFractions:
		return 0
	case s.hasSeconds:
		return time.Second
	}
	return time.Minute
}
