package pcapio

import (
	"context"
	"errors"
	"fmt"
)

// A Hole is a damaged part of a capture that salvage skipped.
type Hole struct {
	// Start and End are offsets in decompressed bytes.
	Start, End int64
	Cause      string
}

// A salvager parses as its Parser does, but goes on after damage. Damage may begin
// inside a classic record that looks whole, so it takes a record only after it has seen
// the start of the next.
type salvager struct {
	*Parser
	report func(context.Context, Hole)
	holes  []Hole

	times timeHistory
	// search is nil unless the parser is in a hole.
	search *holeSearch
	hole   Hole
	// microPackets counts the packets that were read as microseconds since the last file header.
	microPackets uint64
}

func (s *salvager) parse(ctx context.Context, data []byte, batch *Batch, maxPackets int) (int, error) {
	size, err := s.runSteps(s.step, data, batch, maxPackets)
	for _, hole := range s.holes {
		s.report(ctx, hole)
	}
	s.holes = s.holes[:0]
	return size, err
}

// step is Parser.step, but turns damage into a hole and searches for its end.
func (s *salvager) step(data []byte, batch *Batch, maxPackets int) (size int, err error) {
	switch {
	case s.search != nil:
		return s.skip(data), nil
	case s.startsClassic(data):
		size, err = s.takeFileHeader(data, batch)
	case s.section == nil || s.section.Pcapng:
		size, err = s.takeBlocks(data, batch, maxPackets)
	default:
		size = s.takeConfirmedRecords(data, batch, maxPackets)
		if size == 0 {
			size, err = s.takeRecord(data, batch)
		}
	}
	if s.section == nil { // without a file header there is nothing to search for
		return size, err
	}
	looksCutOff := err == nil && s.need > 0 && s.atEOF && len(data) > 0
	if looksCutOff && s.hidesRecords(data) {
		err = errors.New("a record is cut short, and others follow")
	}
	if err != nil {
		s.beginHole(err)
		return 0, nil
	}
	return size, nil
}

func (s *salvager) beginHole(cause error) {
	s.need = 0
	s.lookingAhead = false
	s.hole = Hole{Start: s.offset, Cause: cause.Error()}
	s.search = &holeSearch{times: &s.times, sectionLayout: s.sectionLayout(), atHoleStart: true, latestEnd: s.nextRecord}
	s.nextRecord = 0
}

// hidesRecords reports whether what looks like a cut record at the end of the
// input has another capture in it, or later records that end where the input does.
func (s *salvager) hidesRecords(data []byte) bool {
	trial := holeSearch{times: &s.times, sectionLayout: s.sectionLayout(), data: data, atEOF: true}
	for at := 1; at+classicHeader <= len(data); at++ {
		if startsJoinedCapture(data[at:]) && trial.beginsJoinedCapture(at) {
			return true
		}
		if first, ok := trial.candidateAt(data[at:]); ok && first.consistent && first.timed && s.times.expects(first.nanos) {
			run := trial.followRun(&trial.sectionLayout, at, first, func(_, _, _ int64) bool { return false })
			if run.long || run.end == len(data) {
				return true
			}
			at = run.last
		}
	}
	return false
}

// skip returns how much of data belongs to the current hole, and ends the hole if it
// can.
func (s *salvager) skip(data []byte) int {
	if s.needsLookahead(data, searchBytes) || !s.atEOF && s.needs(data, smallestPacketBlock) {
		return 0
	}
	size, found := s.search.find(data[:min(len(data), searchBytes)], s.atEOF)
	if found || s.atEOF && size == len(data) {
		s.hole.End = s.offset + int64(size)
		s.holes = append(s.holes, s.hole)
		s.search = nil
		s.history.zerosAhead = 0
	} else if size == 0 { // a stream has gone quiet too soon to tell
		s.need = len(data) + 1
	}
	return size
}

func (s *salvager) takeBlocks(data []byte, batch *Batch, maxPackets int) (int, error) {
	const fewPackets = 256 // the work on those after a refused one is wasted
	known := len(batch.Packets)
	size, err := s.Parser.step(data, batch, min(maxPackets, fewPackets))
	taken := 0
	for i, p := range batch.Packets[known:] {
		if hasWrongFrameLength(p) {
			batch.Packets = batch.Packets[:known+i]
			if i > 0 {
				return taken, nil
			}
			return 0, fmt.Errorf("a block claims %d bytes of a frame, but holds %d", len(p.Frame()), p.WireLength())
		}
		taken += len(p.Record)
		if p.blockType() != simplePacketBlock {
			s.times.add(nanosOf(p.Time()), len(p.Record))
		}
	}
	return size, err
}

// hasWrongFrameLength reports whether the captured length of a packet block is damaged:
// the block has just the room for the whole frame, and what follows the shorter one
// that it claims is neither padding nor options.
func hasWrongFrameLength(p Packet) bool {
	captured := len(p.Frame())
	wire := int(min(p.WireLength(), maxRecordBytes))
	if captured == wire || captured == int(p.Interface.SnapLength) || p.blockType() == simplePacketBlock {
		return false
	}
	if len(p.Record) != smallestPacketBlock+padded(wire) {
		return false
	}
	list := p.options()
	lacksEndMark := len(list.rest) > 0 && !allZero(list.rest[len(list.rest)-optionHeader:])
	for range list.all() { // what matters is where the list ends
	}
	padding := p.Record[packetFrame+captured : packetFrame+padded(captured)]
	return captured > wire || lacksEndMark || len(list.rest) > 0 || !allZero(padding)
}

// takeConfirmedRecords is the fast path of salvage. It takes ordinary records, each of
// which is followed by another of about its time.
func (s *salvager) takeConfirmedRecords(data []byte, batch *Batch, maxPackets int) (size int) {
	const fewPackets = 128
	known := len(batch.Packets)
	history := s.history
	s.scanRecords(data, batch, min(maxPackets+1, fewPackets))
	s.history = history
	found := batch.Packets[known:]
	if len(found) < 2 {
		batch.Packets = batch.Packets[:known]
		return 0
	}
	format := &s.interfaces[0].classic
	o := s.section.order()
	perTick := int64(format.nanosPerTick())
	times := s.times
	confirmed := 0
	for seconds := o.uint32(found[0].Record); confirmed+1 < len(found); confirmed++ {
		record := found[confirmed].Record
		nextSeconds := o.uint32(found[confirmed+1].Record)
		if nextSeconds != seconds && !nearInTime(seconds, nextSeconds) {
			break
		}
		times.add(int64(seconds)*nanosPerSecond+int64(o.uint32(record[classicFraction:]))*perTick, len(record))
		size += len(record)
		seconds = nextSeconds
	}
	if confirmed > 0 {
		last := format.readHeader(found[confirmed-1].Record)
		s.history.observe(last.seconds, last.fraction)
	}
	batch.Packets = batch.Packets[:known+confirmed]
	s.times = times
	s.microPackets += uint64(confirmed)
	return size
}

var errUnconfirmed = errors.New("no record begins where the one here ends")

// takeRecord is the general path of salvage. It takes one record if what follows it
// shows that it is whole.
func (s *salvager) takeRecord(data []byte, batch *Batch) (int, error) {
	from := s.interfaces[0]
	if s.needs(data, from.headerSize) || startsJoinedCapture(data) {
		return s.parseRecord(data, batch)
	}
	head := from.classic.readHeader(data)
	history := s.history
	if head == (recordHeader{}) {
		return 0, errors.New("zeros stand where a record should begin")
	}
	if head.fraction > s.history.maxFraction(&from.classic) {
		if s.switchesToNanoseconds(data, batch) || s.need > 0 {
			return 0, nil
		}
	}
	size, err := s.parseRecord(data, batch)
	if size == 0 {
		return 0, err
	}
	packet := batch.Packets[len(batch.Packets)-1]
	err = s.checkRecordEnd(data, size, head, history)
	if err != nil || s.need > 0 {
		batch.Packets = batch.Packets[:len(batch.Packets)-1]
		s.history = history
		return 0, err
	}
	s.times.add(nanosOf(packet.Time()), size)
	s.microPackets++
	return size, nil
}

// checkRecordEnd returns an error unless what follows a record confirms its end. A
// header with the right time does, whatever its lengths are.
func (s *salvager) checkRecordEnd(data []byte, size int, head recordHeader, before recordHistory) error {
	format := &s.interfaces[0].classic
	headerSize := s.interfaces[0].headerSize
	if head.fraction > nanosPerSecond && before.hasRecord && !nearInTime(head.seconds, before.lastSeconds) {
		return errors.New("a record's time is garbage")
	}
	if head.wire > maxRecordBytes {
		return fmt.Errorf("a record claims a frame of %d bytes", head.wire)
	}
	if s.needsLookahead(data, size+headerSize) {
		return nil
	}
	rest := data[size:]
	if len(rest) < headerSize {
		if len(rest) < magicBytes || StartsCapture(rest) || nearInTime(format.order.uint32(rest), head.seconds) {
			return nil
		}
		return errUnconfirmed
	}
	next := format.readHeader(rest)
	switch {
	case startsJoinedCapture(rest):
		return nil
	case next == recordHeader{}:
		// The zeros may be an empty packet, unless they began inside this frame.
		if data[size-1] != 0 && head.captured > 0 {
			return nil
		}
		return errUnconfirmed
	case nearInTime(next.seconds, head.seconds) && next.fraction <= max(s.recordLimits().maxFraction, head.fraction):
		return nil
	case next.captured == 0, next.captured > maxRecordBytes, next.wire > maxRecordBytes:
		return errUnconfirmed
	case next.captured > next.wire && !s.history.overlong:
		return errUnconfirmed
	}
	// The next header has an odd time, so its length must lead to a third.
	nextEnd := size + headerSize + int(next.captured)
	switch {
	case s.needsLookahead(data, nextEnd+headerSize), nextEnd == len(data):
		return nil
	case nextEnd > len(data) && next.captured == next.wire && next.captured <= usualSnapLength:
		return nil // isCutOff gets to it
	case nextEnd+headerSize <= len(data) && s.mayFollow(data[nextEnd:], next) && !allZero(data[nextEnd:nextEnd+headerSize]):
		return nil
	}
	return errUnconfirmed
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
			format = finer
			header = finer.Header()
			s.notes = append(s.notes, ReadAsNanoseconds)
		}
	}
	s.beginClassic(format, header, batch)
	s.microPackets = 0
	return classicHeader, nil
}

// ReadAsNanoseconds completes a sentence that begins with the name of a repaired input.
const ReadAsNanoseconds = "holds nanoseconds under a microsecond header, and is read as nanoseconds"

// switchesToNanoseconds begins a new section in nanoseconds if the record at the start
// of data and the next one count them, though the first records of the file did not show
// it.
func (s *salvager) switchesToNanoseconds(data []byte, batch *Batch) bool {
	format := &s.interfaces[0].classic
	if _, possible := format.InNanoseconds(); !possible {
		return false
	}
	head := format.readHeader(data)
	next := classicRecord + int(min(head.captured, maxRecordBytes))
	if s.needsLookahead(data, next+classicRecord) {
		return false
	}
	u := unitProbe{history: s.history}
	u.add(head, next)
	if next+classicRecord <= len(data) && !u.done {
		u.add(format.readHeader(data[next:]), 0)
	} else if s.microPackets == 0 {
		u.end()
	}
	if !u.nanos {
		return false
	}
	finer := format.joinedNanoseconds()
	s.beginClassic(finer, finer.Header(), batch)
	if s.microPackets == 0 {
		s.notes = append(s.notes, ReadAsNanoseconds)
	} else {
		s.warnings = append(s.warnings, fmt.Sprintf("holds nanoseconds under a microsecond header, which shows only at byte %d; "+
			"the %d packets before that were read as microseconds", s.offset, s.microPackets))
	}
	return true
}
