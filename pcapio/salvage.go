package pcapio

import (
	"context"
	"errors"
	"fmt"
)

// A Hole is a stretch of a capture that was passed over.
type Hole struct {
	// Start and End are offsets in decompressed bytes.
	Start, End int64
	Cause      string
}

// A salvager parses as its Parser does, but goes on after damage. Damage may have
// begun inside a classic record that looks whole, so it takes none until it has
// seen the start of the next.
type salvager struct {
	*Parser
	report func(context.Context, Hole)
	holes  []Hole

	past past
	// search is nil unless the parser is in a hole.
	search *search
	hole   Hole
	// plain counts the packets that were read as microseconds since the last file header.
	plain uint64
}

func (s *salvager) parse(ctx context.Context, data []byte, batch *Batch, maxPackets int) (int, error) {
	size, err := s.repeat(s.step, data, batch, maxPackets)
	for _, hole := range s.holes {
		s.report(ctx, hole)
	}
	s.holes = s.holes[:0]
	return size, err
}

func (s *salvager) step(data []byte, batch *Batch, maxPackets int) (size int, err error) {
	switch {
	case s.search != nil:
		return s.skip(data), nil
	case s.startsClassic(data):
		size, err = s.takeFileHeader(data, batch)
	case s.section == nil || s.section.Pcapng:
		size, err = s.takeBlocks(data, batch, maxPackets)
	default:
		size = s.takeSureRecords(data, batch, maxPackets)
		if size == 0 {
			size, err = s.takeRecord(data, batch)
		}
	}
	if err == nil && s.need > 0 && s.final && len(data) > 0 && s.section != nil && s.hidesRecords(data) {
		err = errors.New("a record is cut short, and others follow")
	}
	if err != nil && s.section != nil {
		s.need, s.lookingAhead = 0, false
		s.hole, s.search = Hole{Start: s.offset, Cause: err.Error()}, &search{past: &s.past, layout: s.layout(), fresh: true, sure: s.nextRecord}
		s.nextRecord = 0
		return 0, nil
	}
	return size, err
}

// hidesRecords reports whether what looks like a cut record at the end of the
// input has another capture in it, or later records that end where the input does.
func (s *salvager) hidesRecords(data []byte) bool {
	trial := search{past: &s.past, layout: s.layout(), data: data, ended: true}
	for at := 1; at+classicHeader <= len(data); at++ {
		if startsJoinedCapture(data[at:]) && trial.trustsHeader(at) {
			return true
		}
		if first, ok := trial.sight(data[at:]); ok && first.plain && first.timed && s.past.expects(first.nanos) {
			r := trial.follow(&trial.layout, at, first, func(_, _, _ int64) bool { return false })
			if r.long || r.end == len(data) {
				return true
			}
			at = r.last
		}
	}
	return false
}

// skip passes over a part of a hole, or ends it.
func (s *salvager) skip(data []byte) int {
	if s.awaits(data, searchBytes) || !s.final && s.lacks(data, smallestPacketBlock) {
		return 0
	}
	size, found := s.search.find(data[:min(len(data), searchBytes)], s.final)
	if found || s.final && size == len(data) {
		s.hole.End = s.offset + int64(size)
		s.holes, s.search, s.habits.zerosAhead = append(s.holes, s.hole), nil, 0
	} else if size == 0 { // a stream has gone quiet too soon to tell
		s.need = len(data) + 1
	}
	return size
}

func (s *salvager) takeBlocks(data []byte, batch *Batch, maxPackets int) (int, error) {
	const fewPackets = 256 // since one that is refused makes the work on those after it vain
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
			s.past.add(nanosOf(p.Time()), len(p.Record))
		}
	}
	return size, err
}

// hasWrongFrameLength reports whether a packet block has just the room for its
// whole frame, and the bytes after a shorter one are neither padding nor options.
func hasWrongFrameLength(p Packet) bool {
	captured, wire := len(p.Frame()), int(min(p.WireLength(), maxRecordBytes))
	if captured == wire || p.blockType() == simplePacketBlock || len(p.Record) != smallestPacketBlock+padded(wire) ||
		captured == int(p.Interface.SnapLength) {
		return false
	}
	list := p.options()
	unended := len(list.rest) > 0 && !allZero(list.rest[len(list.rest)-optionHeader:])
	for range list.all() { // what matters is where the list ends
	}
	return captured > wire || unended || len(list.rest) > 0 || !allZero(p.Record[packetFrame+captured:packetFrame+padded(captured)])
}

// takeSureRecords takes ordinary records, each of which is followed by another
// of about its time.
func (s *salvager) takeSureRecords(data []byte, batch *Batch, maxPackets int) (size int) {
	const fewPackets = 128
	known, habits := len(batch.Packets), s.habits
	s.scanRecords(data, batch, min(maxPackets+1, fewPackets))
	found, sure, o := batch.Packets[known:], 0, s.section.order()
	s.habits = habits
	if len(found) < 2 {
		batch.Packets = batch.Packets[:known]
		return 0
	}
	perTick, past := int64(s.interfaces[0].classic.nanosPerTick()), s.past
	for seconds := o.uint32(found[0].Record); sure+1 < len(found); sure++ {
		record, next := found[sure].Record, o.uint32(found[sure+1].Record)
		if next != seconds && !nearInTime(seconds, next) {
			break
		}
		past.add(int64(seconds)*nanosPerSecond+int64(o.uint32(record[classicFraction:]))*perTick, len(record))
		size, seconds = size+len(record), next
	}
	if sure > 0 {
		last := s.interfaces[0].classic.headOf(found[sure-1].Record)
		s.habits.follow(last.seconds, last.fraction)
	}
	batch.Packets, s.past, s.plain = batch.Packets[:known+sure], past, s.plain+uint64(sure)
	return size
}

// takeRecord takes one record if what comes after it shows that it is whole.
func (s *salvager) takeRecord(data []byte, batch *Batch) (int, error) {
	from := s.interfaces[0]
	if s.lacks(data, from.recordHeader) || startsJoinedCapture(data) {
		return s.parseRecord(data, batch)
	}
	head, habits := from.classic.headOf(data), s.habits
	if head == (recordHead{}) {
		return 0, errors.New("zeros stand where a record should begin")
	}
	if head.fraction > s.habits.maxFraction(&from.classic) {
		if s.switchesToNanoseconds(data, batch) || s.need > 0 {
			return 0, nil
		}
	}
	size, err := s.parseRecord(data, batch)
	if size == 0 {
		return 0, err
	}
	packet := batch.Packets[len(batch.Packets)-1]
	err = s.doubtEnd(data, size, head, habits)
	if err != nil || s.need > 0 {
		batch.Packets, s.habits = batch.Packets[:len(batch.Packets)-1], habits
		return 0, err
	}
	s.past.add(nanosOf(packet.Time()), size)
	s.plain++
	return size, nil
}

// doubtEnd looks at what follows a record. A header whose time is right shows
// that the damage has not begun before it, whatever its lengths are.
func (s *salvager) doubtEnd(data []byte, size int, head recordHead, before habits) error {
	format, header := &s.interfaces[0].classic, s.interfaces[0].recordHeader
	if head.fraction > nanosPerSecond && before.began && !nearInTime(head.seconds, before.lastSeconds) {
		return errors.New("a record's time is garbage")
	}
	if head.wire > maxRecordBytes {
		return fmt.Errorf("a record claims a frame of %d bytes", head.wire)
	}
	if s.awaits(data, size+header) {
		return nil
	}
	unproven := errors.New("no record begins where the one here ends")
	rest := data[size:]
	if len(rest) < header {
		if len(rest) < magicBytes || StartsCapture(rest) || nearInTime(format.order.uint32(rest), head.seconds) {
			return nil
		}
		return unproven
	}
	next := format.headOf(rest)
	switch {
	case startsJoinedCapture(rest):
		return nil
	case next == recordHead{}:
		// An empty packet may be real, but so may zeros that began in this frame.
		if data[size-1] != 0 && head.captured > 0 {
			return nil
		}
		return unproven
	case nearInTime(next.seconds, head.seconds) && next.fraction <= max(s.usualRecords().maxFraction, head.fraction):
		return nil
	case next.captured-1 >= maxRecordBytes || next.captured > next.wire && !s.habits.overlong || next.wire > maxRecordBytes:
		return unproven
	}
	after := size + header + int(next.captured)
	runsPastEnd := after > len(data) && next.captured == next.wire && next.captured <= usualSnapLength // it is judged in its turn
	if s.awaits(data, after+header) || after == len(data) || runsPastEnd || after+header <= len(data) && s.mayFollow(data[after:], next) && !allZero(data[after:after+header]) {
		return nil
	}
	return unproven
}
