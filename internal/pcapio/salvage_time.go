package pcapio

import (
	"fmt"
	"math"
)

// startsClassic reports whether data begins with a classic file header.
func (s *salvager) startsClassic(data []byte) bool {
	if len(data) < classicHeader {
		return false
	}
	_, _, classic := classicMagic(data)
	return classic && (s.section == nil || s.section.Pcapng || startsJoinedCapture(data))
}

// takeFileHeader corrects a header that says microseconds over records that
// count nanoseconds.
func (s *salvager) takeFileHeader(data []byte, batch *Batch) (int, error) {
	format, err := ParseClassicHeader(data)
	if err != nil {
		return 0, err
	}
	header := data[:classicHeader]
	if finer, possible := InNanoseconds(format); possible && s.countsNanoseconds(&format, habits{}, data, classicHeader, math.MaxInt) {
		format, header = finer, finer.Header()
		s.notes = append(s.notes, "holds nanoseconds under a microsecond header, and is read as nanoseconds")
	}
	if s.need > 0 {
		return 0, nil
	}
	s.beginClassic(format, header, batch)
	s.plain = 0
	return classicHeader, nil
}

// switchesToNanoseconds begins a new section at a record, if it and the next show
// what the first records did not.
func (s *salvager) switchesToNanoseconds(data []byte, batch *Batch) bool {
	format := &s.interfaces[0].classic
	finer, possible := InNanoseconds(*format)
	if !possible || !s.countsNanoseconds(format, s.habits, data, 0, 2) {
		return false
	}
	// Among records, only a header with the usual version and reserved words is known for one.
	finer = finer.modernNanoseconds()
	clear(finer.header[classicCaptured:classicRecord])
	s.beginClassic(finer, finer.Header(), batch)
	s.warnings = append(s.warnings, fmt.Sprintf("holds nanoseconds under a microsecond header, which shows only at byte %d; "+
		"the %d packets before that were read as microseconds", s.offset, s.plain))
	return true
}

// countsNanoseconds looks at the records from an offset on for two fractions in a
// row, or an only one, that are too large for microseconds. It gives up after
// some seconds of the capture.
func (s *salvager) countsNanoseconds(format *ClassicFormat, seen habits, data []byte, at, maxRecords int) bool {
	const enoughBytes, enoughSeconds = 1 << 20, 3
	var last recordHead
	seconds, large := 0, false
	for records := 0; at < enoughBytes && seconds < enoughSeconds && records < maxRecords; records++ {
		if s.awaitsMore(data, at+classicRecord) || at+classicRecord > len(data) || startsJoinedCapture(data[at:]) {
			return large && records == 1 && s.need == 0 && maxRecords > 2
		}
		head := format.headOf(data[at:])
		if head.captured > min(head.wire, usualSnapLength) || head.fraction >= nanosPerSecond {
			return false
		}
		wasLarge := large
		if large = seen.follow(head.seconds, head.fraction); large && wasLarge {
			return true
		}
		if head.seconds != last.seconds && !large {
			seconds++
		}
		last, at = head, at+classicRecord+int(head.captured)
	}
	return false
}

// nanosOf saturates well short of overflowing, so that times can be subtracted.
func nanosOf(t Time) int64 {
	const maxSeconds = math.MaxUint32
	return min(max(t.Seconds, 0), maxSeconds)*nanosPerSecond + int64(t.Nanos)
}

// past is what the packets before a hole say about those after it.
type past struct {
	known            bool
	last, nextToLast int64
	// largest is the size of the largest record.
	largest int
	// Each has the largest step of time among the current few thousand packets,
	// and among those before.
	backward, forward [2]int64
	count             int
}

func (p *past) add(nanos int64, size int) {
	const period = 4096
	if !p.known {
		p.known, p.last = true, nanos
	}
	if p.count++; p.count%period == 0 {
		p.backward, p.forward = [2]int64{0, p.backward[0]}, [2]int64{0, p.forward[0]}
	}
	p.backward[0], p.forward[0] = max(p.backward[0], p.last-nanos), max(p.forward[0], nanos-p.last)
	p.nextToLast, p.last, p.largest = p.last, nanos, max(p.largest, size)
}

// slack returns how far time may run backwards without meaning anything.
func (p *past) slack() int64 { return 2 * max(p.backward[0], p.backward[1]) }

// earliest returns the earliest time that the next packet should have.
func (p *past) earliest() int64 {
	const leap = 60 * nanosPerSecond
	switch {
	case !p.known:
		return math.MinInt64
	case p.last-p.nextToLast > leap: // the last time may be a stray one
		return p.nextToLast - p.slack()
	}
	return p.last - p.slack()
}

// expects reports whether a time is about that of the next packet.
func (p *past) expects(nanos int64) bool {
	return p.known && nanos >= p.earliest() && (nanos-p.last)/2 <= max(nearSeconds*nanosPerSecond, p.forward[0], p.forward[1])
}
