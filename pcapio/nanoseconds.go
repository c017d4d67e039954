package pcapio

// Some writers put nanoseconds under a header that says microseconds. One record
// in a thousand then still looks right, so the unit is told from the first records
// together, before any of them is handed out.

import (
	"errors"
	"fmt"
	"slices"
)

var errNanoseconds = errors.New("its times count nanoseconds, but its header says microseconds")

// probeBytes is how far a probe looks, unless a fraction has passed a million.
const probeBytes = 1 << 20

// A unitProbe gathers what records say about the unit of their fractions.
type unitProbe struct {
	seen                     habits
	bytes, records, large    int
	firstFraction            uint32
	lastIsLarge, passedCarry bool
	// smallSeconds counts the seconds that began with a fraction fit for microseconds.
	smallSeconds int

	done, nanos bool
}

// add takes the next record, and may settle the matter.
func (u *unitProbe) add(head recordHead, size int) {
	const (
		enoughSeconds = 8
		// As nanoseconds, this many bytes in each tick would be 128 Gbit/s.
		maxBytesPerTick, enoughForRate = 16, 64 << 10
	)
	if head.captured > usualSnapLength && head.captured > head.wire || head.fraction >= nanosPerSecond {
		u.end()
		return
	}
	isNewSecond, wasLarge := !u.seen.began || head.seconds != u.seen.lastSeconds, u.lastIsLarge
	if u.records == 0 {
		u.firstFraction = head.fraction
	}
	u.bytes, u.records = u.bytes+size, u.records+1
	u.lastIsLarge = u.seen.follow(head.seconds, head.fraction)
	u.passedCarry = u.passedCarry || head.fraction >= 1e6
	if u.lastIsLarge {
		u.large++
	} else if isNewSecond && head.fraction > 0 {
		u.smallSeconds++
	}
	ticks := head.fraction - u.firstFraction
	isDense := u.bytes >= enoughForRate && ticks > 0 && ticks < uint32(u.bytes/maxBytesPerTick) && u.smallSeconds <= 1
	u.nanos = wasLarge && u.lastIsLarge
	u.done = u.nanos || u.smallSeconds > enoughSeconds || isDense && !u.lastIsLarge
}

// end settles the matter without more records. One large fraction among many
// small ones is damage to that record.
func (u *unitProbe) end() {
	const few = 8
	u.done, u.nanos = true, u.large > 0 && (2*u.large >= u.records || u.lastIsLarge && u.records <= few)
}

// probe goes on through the records that begin at an offset of data, until the
// probe is done or the parser needs more bytes.
func (p *Parser) probe(u *unitProbe, format *ClassicFormat, data []byte, start int) {
	for asked := 0; !u.done; {
		at, limit := start+u.bytes, probeBytes
		if p.probeLimit > 0 {
			limit = p.probeLimit
		} else if u.passedCarry {
			limit = maxRecordBytes
		}
		if at+classicRecord > len(data) && u.bytes < limit && !p.impatient && p.awaits(data, min(2*at, start+limit)+classicRecord) {
			return
		}
		if at+classicRecord > len(data) || u.bytes >= limit || startsJoinedCapture(data[at:]) {
			u.end()
			return
		}
		if at+lookAhead > asked {
			asked = askAhead(data, at, asked)
		}
		head := format.headOf(data[at:])
		u.add(head, classicRecord+int(min(head.captured, maxRecordBytes)))
	}
}

// doubtUnit fails, or notes a need, or accepts the unit of a section's first records.
func (p *Parser) doubtUnit(data []byte) error {
	if p.lacks(data, classicRecord) {
		return nil
	}
	p.probe(&p.unit, &p.interfaces[0].classic, data, 0)
	if p.unit.nanos {
		return errNanoseconds
	}
	return nil
}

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
	if finer, possible := format.InNanoseconds(); possible {
		var u unitProbe
		s.probe(&u, &format, data, classicHeader)
		if !u.done {
			return 0, nil
		}
		if u.nanos {
			format, header = finer, finer.Header()
			s.notes = append(s.notes, ReadAsNanoseconds)
		}
	}
	s.beginClassic(format, header, batch)
	s.plain = 0
	return classicHeader, nil
}

// ReadAsNanoseconds completes a sentence that begins with the name of a repaired input.
const ReadAsNanoseconds = "holds nanoseconds under a microsecond header, and is read as nanoseconds"

// switchesToNanoseconds begins a new section at a record, if it and those after it
// show what the first records did not.
func (s *salvager) switchesToNanoseconds(data []byte, batch *Batch) bool {
	format := &s.interfaces[0].classic
	if _, possible := (*format).InNanoseconds(); !possible {
		return false
	}
	head := format.headOf(data)
	next := classicRecord + int(min(head.captured, maxRecordBytes))
	if s.awaits(data, next+classicRecord) {
		return false
	}
	u := unitProbe{seen: s.habits}
	u.add(head, next)
	if next+classicRecord <= len(data) && !u.done {
		u.add(format.headOf(data[next:]), 0)
	} else if s.plain == 0 {
		u.end()
	}
	if !u.nanos {
		return false
	}
	finer := format.laterNanoseconds()
	s.beginClassic(finer, finer.Header(), batch)
	if s.plain == 0 {
		s.notes = append(s.notes, ReadAsNanoseconds)
	} else {
		s.warnings = append(s.warnings, fmt.Sprintf("holds nanoseconds under a microsecond header, which shows only at byte %d; "+
			"the %d packets before that were read as microseconds", s.offset, s.plain))
	}
	return true
}

// laterNanoseconds returns the format of a section in nanoseconds that follows other
// records. There, only a header with the usual version and reserved words is known for one.
func (f ClassicFormat) laterNanoseconds() ClassicFormat {
	f = f.modernNanoseconds()
	clear(f.header[classicCaptured:classicRecord])
	return f
}

// A UnitMender corrects the sections of a stored capture that count nanoseconds
// under a microsecond header. It takes the batches in order.
type UnitMender struct {
	// finer stands in for the interface of the current section, if that needs it.
	finer *Interface
}

// Mend changes a batch's headers and interfaces, but no record. It reports whether it
// found another such section.
func (m *UnitMender) Mend(batch *Batch) (found bool) {
	header, start := -1, 0
	for i := 0; i <= len(batch.Blocks); i++ {
		end := len(batch.Packets)
		if i < len(batch.Blocks) {
			end = batch.Blocks[i].Before
		}
		packets := batch.Packets[start:end]
		if m.finer == nil && CountNanoseconds(packets) {
			format, _ := packets[0].Interface.classic.InNanoseconds()
			if header < 0 { // it came in an earlier batch
				format, header = format.laterNanoseconds(), i
				batch.Blocks = slices.Insert(batch.Blocks, i, Block{})
				i++
			}
			m.finer, found = format.newInterface(), true
			batch.Blocks[header] = Block{Type: SectionBlock, Before: start, Bytes: m.finer.Section.Header, Section: m.finer.Section, Interface: m.finer}
		}
		for j := 0; m.finer != nil && j < len(packets); j++ {
			packets[j].Interface = m.finer
		}
		if i < len(batch.Blocks) {
			m.finer, header, start = nil, i, end
		}
	}
	return found
}

// CountNanoseconds reports whether the first of some packets count nanoseconds
// under a microsecond header.
func CountNanoseconds(packets []Packet) bool {
	if len(packets) == 0 {
		return false
	}
	from := packets[0].Interface
	if _, possible := from.classic.InNanoseconds(); !possible {
		return false
	}
	var u unitProbe
	for _, p := range packets {
		if u.done || p.Interface.classic != from.classic {
			break
		}
		u.add(from.classic.headOf(p.Record), len(p.Record))
	}
	// A batch may end anywhere, so a lone large fraction counts only if it is all.
	return u.nanos || u.large == u.records && u.large > 0
}
