package pcapio

import (
	"errors"
	"slices"
)

// Some writers put nanoseconds under a header that says microseconds. One record
// in a thousand then still looks right, so the unit is told from the first records
// together, before any of them is handed out.

var errNanoseconds = errors.New("its times count nanoseconds, but its header says microseconds")

// probeBytes is how far a probe looks, unless a fraction has passed a million.
const probeBytes = 1 << 20

// A unitProbe collects evidence of the unit in which records count fractions of a second.
type unitProbe struct {
	history        recordHistory
	bytes, records int
	firstFraction  uint32
	// large counts the fractions that are too large for microseconds.
	large       int
	lastIsLarge bool
	// passedMillion says that some fraction was a million or more.
	passedMillion bool
	// smallSeconds counts the seconds that began with a fraction fit for microseconds.
	smallSeconds int

	// done says that the unit is known, and nanos that it is nanoseconds.
	done, nanos bool
}

// add takes the next record, which may decide the unit.
func (u *unitProbe) add(head recordHeader, size int) {
	const (
		enoughSeconds = 8
		// As nanoseconds, this many bytes in each tick would be 128 Gbit/s.
		maxBytesPerTick = 16
		enoughForRate   = 64 << 10
	)
	if head.hasImpossibleLength() || head.fraction >= nanosPerSecond {
		u.end()
		return
	}
	isNewSecond := !u.history.hasRecord || head.seconds != u.history.lastSeconds
	wasLarge := u.lastIsLarge
	if u.records == 0 {
		u.firstFraction = head.fraction
	}
	u.bytes += size
	u.records++
	u.lastIsLarge = u.history.observe(head.seconds, head.fraction)
	u.passedMillion = u.passedMillion || head.fraction >= 1e6
	if u.lastIsLarge {
		u.large++
	} else if isNewSecond && head.fraction > 0 {
		u.smallSeconds++
	}
	ticks := head.fraction - u.firstFraction
	canMeasureRate := u.bytes >= enoughForRate && ticks > 0 && u.smallSeconds <= 1
	tooFastForNanos := canMeasureRate && ticks < uint32(u.bytes/maxBytesPerTick)
	u.nanos = wasLarge && u.lastIsLarge
	u.done = u.nanos || u.smallSeconds > enoughSeconds || tooFastForNanos && !u.lastIsLarge
}

// end decides the unit without more records. One large fraction among many small
// ones is only damage to that record.
func (u *unitProbe) end() {
	const few = 8
	u.done = true
	u.nanos = u.large > 0 && (2*u.large >= u.records || u.lastIsLarge && u.records <= few)
}

// probe adds the records that begin at an offset of data to a probe, until that is
// done or the parser needs more bytes.
func (p *Parser) probe(u *unitProbe, format *ClassicFormat, data []byte, start int) {
	for prefetched := 0; !u.done; {
		at := start + u.bytes
		limit := probeBytes
		if p.probeLimit > 0 {
			limit = p.probeLimit
		} else if u.passedMillion {
			limit = maxRecordBytes
		}
		outOfData := at+classicRecord > len(data)
		mayWait := u.bytes < limit && !p.probeTimedOut
		if outOfData && mayWait && p.needsLookahead(data, min(2*at, start+limit)+classicRecord) {
			return
		}
		if outOfData || u.bytes >= limit || startsJoinedCapture(data[at:]) {
			u.end()
			return
		}
		if at+prefetchDistance > prefetched {
			prefetched = prefetchAhead(data, at, prefetched)
		}
		head := format.readHeader(data[at:])
		u.add(head, classicRecord+int(min(head.captured, maxRecordBytes)))
	}
}

// checkTimeUnit returns an error if the first records of a section count nanoseconds
// under a microsecond header. If it needs more bytes to tell, it sets p.need.
func (p *Parser) checkTimeUnit(data []byte) error {
	if p.needs(data, classicRecord) {
		return nil
	}
	p.probe(&p.unit, &p.interfaces[0].classic, data, 0)
	if p.unit.nanos {
		return errNanoseconds
	}
	return nil
}

// A TimeUnitFixer corrects the sections of a stored capture that count nanoseconds under a
// microsecond header. It must be given the batches in order.
type TimeUnitFixer struct {
	// finer replaces the interface of the current section, if that counts nanoseconds.
	finer *Interface
}

// Fix changes a batch's headers and interfaces, but no record. It reports whether such
// a section begins in the batch.
func (m *TimeUnitFixer) Fix(batch *Batch) (found bool) {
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
				format = format.joinedNanoseconds()
				header = i
				batch.Blocks = slices.Insert(batch.Blocks, i, Block{})
				i++
			}
			m.finer = format.newInterface()
			found = true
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

// CountNanoseconds reports whether the leading packets of a list count nanoseconds under
// a microsecond header.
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
		u.add(from.classic.readHeader(p.Record), len(p.Record))
	}
	// A batch may end anywhere, so a lone large fraction counts only if it is all.
	return u.nanos || u.large == u.records && u.large > 0
}
