package pcapio

import "encoding/binary"

// This file finds where a hole ends: at the first run of records that can be trusted.
// Being well formed is not enough, since a capture may carry another in its payloads.
// The records of such an inner capture are recognised by one of these signs:
//
//   - they lie inside an IP packet, or a damaged record, that ends where a record begins;
//   - their run breaks off within the length of a frame, across a record's header;
//   - their times are before the hole's, or after those of the records that follow.

const (
	// maxPayloadRun is more than an IP packet holds, so a longer run is no payload.
	maxPayloadRun = 72 << 10
	// searchBytes is how much a search sees at a time. It tries only the first
	// searchStep, so that it can follow each run far enough.
	searchBytes = 1 << 20
	searchStep  = searchBytes - 2*(maxPayloadRun+usualSnapLength+maxPayloadRun)
)

// A holeSearch looks for the end of one hole. Its offsets count from the start of data.
type holeSearch struct {
	times *timeHistory
	sectionLayout

	data []byte
	// atEOF says that no more bytes follow data for now.
	atEOF bool
	// atHoleStart says that data begins where the hole does.
	atHoleStart bool
	// claimedEnd is where the damaged record that begins the hole says that it ends.
	claimedEnd int
	// latestEnd, unless 0, is where a record is known to begin.
	latestEnd int
	// nested says that the search has passed a file header inside a payload.
	nested bool
}

// find returns the offset at which the hole ends, or else how much of data is
// surely a part of it.
func (s *holeSearch) find(data []byte, inputEnded bool) (at int, found bool) {
	s.data = data
	s.atEOF = len(data) < searchBytes
	until := len(data)
	if !s.atEOF {
		until = searchStep
	} else if !inputEnded { // a stream has gone quiet, and may be inside a header
		until = max(len(data)-smallestPacketBlock, 0)
	}
	if s.atHoleStart {
		at = s.skipDamagedRecord()
		s.atHoleStart = false
	}
	if s.latestEnd > 0 {
		until = min(until, s.latestEnd)
	}
	for at < until {
		next := at + 1
		if len(data)-at >= classicHeader && startsJoinedCapture(data[at:]) {
			if s.beginsJoinedCapture(at) {
				return at, true
			}
			s.nested = true
		} else if first, ok := s.candidateAt(data[at:]); ok {
			next = s.tryRun(at, first)
			if next == at {
				return at, true
			}
		} else if version := data[at] >> 4; version == 4 || version == 6 {
			next = max(next, s.afterDatagram(at))
		}
		at = next
	}
	if s.latestEnd > 0 && at >= s.latestEnd && s.latestEnd <= len(data) {
		return s.latestEnd, true
	}
	s.claimedEnd, s.latestEnd = max(s.claimedEnd-at, 0), max(s.latestEnd-at, 0)
	return min(at, len(data)), false
}

// skipDamagedRecord returns where to search first: after the damaged record, if one of
// its lengths is still right, and otherwise at the next byte.
func (s *holeSearch) skipDamagedRecord() int {
	o := s.section.order()
	// These are the sizes that the record would have by each of its two lengths.
	var sizes [2]int
	switch {
	case s.section.Pcapng && len(s.data) >= packetFrame:
		sizes[0] = padded(int(min(o.uint32(s.data[blockSize:]), maxRecordBytes)))
		sizes[1] = smallestPacketBlock + padded(int(min(o.uint32(s.data[packetCaptured:]), maxRecordBytes)))
		if framedBlock(o, s.data) > 0 {
			return sizes[0]
		}
		if BlockType(o.uint32(s.data)) == enhancedPacketBlock && sizes[0] == sizes[1] {
			s.claimedEnd = sizes[0]
		}
		// The trailing length of a block may be right when the leading one is not.
		for end := sizes[1]; end <= min(len(s.data), sizes[1]+ethernetRecord); end += 4 {
			if o.uint32(s.data[end-blockTrailer:]) == uint32(end) && s.beginsRecord(end) {
				return end
			}
		}
	case !s.section.Pcapng && len(s.data) >= s.interfaces[0].headerSize:
		from := s.interfaces[0]
		head := from.classic.readHeader(s.data)
		if found, ok := s.candidateAt(s.data); ok && found.consistent && s.times.allows(found.nanos) {
			s.claimedEnd = found.size
			s.times.add(found.nanos, 0)
		}
		sizes = [2]int{from.headerSize + int(min(head.captured, maxRecordBytes)), from.headerSize + int(min(head.wire, maxRecordBytes))}
		// If both lengths are wrong, that of its IP packet may be right.
		if end := from.headerSize + datagramEnd(s.data[from.headerSize:], head.wire); sizes[0] == sizes[1] && end < sizes[0] {
			sizes[0] = end
		}
	}
	for _, size := range [...]int{min(sizes[0], sizes[1]), max(sizes[0], sizes[1])} {
		if size > classicRecord && size <= maxPayloadRun && sizes[0] != sizes[1] && s.beginsRecord(size) {
			return size
		}
	}
	return 1
}

// beginsRecord reports whether the input ends at an offset, or goes on there with
// a record of the right time.
func (s *holeSearch) beginsRecord(at int) bool {
	if at >= len(s.data) {
		return at == len(s.data) && s.atEOF
	}
	found, ok := s.candidateAt(s.data[at:])
	return ok && found.consistent && (!found.timed || s.times.allows(found.nanos))
}

// afterDatagram returns where the next record begins if an IP packet that fills
// its frame begins at an offset, and otherwise 0.
func (s *holeSearch) afterDatagram(at int) int {
	const checkSequence, maxLinkHeader = 4, 64
	ip := s.data[at:]
	// A record whose header is whole may have lost bytes of its packet.
	if len(ip) < ipv6Header || at < 2 || s.history.snapped || at < s.claimedEnd {
		return 0
	}
	size := int(binary.BigEndian.Uint16(ip[2:]))
	etherType := binary.BigEndian.Uint16(s.data[at-2:])
	checked := ip[0] == 0x45 && hasIPv4Checksum(ip[:ipv4Header])
	if ip[0]>>4 == 6 && etherType == ipv6Type {
		size = ipv6Header + int(binary.BigEndian.Uint16(ip[4:]))
	} else if !checked && (ip[0] != 0x45 || etherType != ipv4Type) {
		return 0
	}
	if snap := s.snapLength(); size < ipv4Header || size > snap || !checked && size > s.times.largestRecord() {
		return 0
	}
	if !s.section.Pcapng {
		for _, end := range [...]int{at + size, at + size + checkSequence} {
			if s.beginsRecord(end) {
				return end
			}
		}
		return 0
	}
	for end := at + size + blockTrailer; end <= min(at+size+checkSequence+3+blockTrailer, len(s.data)); end++ {
		around := int(min(s.section.order().uint32(s.data[end-blockTrailer:]), maxRecordBytes)) - (end - at)
		if around >= packetFrame && around <= packetFrame+maxLinkHeader && s.beginsRecord(end) {
			return end
		}
	}
	return 0
}

// A recordRun is a series of adjacent records.
type recordRun struct {
	// last is where the last record begins, and end where it says that it ends.
	last, end, count int
	// long says that the run is too long for a payload, and ended that it reaches
	// the end of its capture. A run that is neither breaks off.
	long, ended bool
	// restart, unless 0, is where the times return to what was expected.
	restart int
}

// followRun walks the run of records that begins with first. It stops early when
// restarts, given the first, the previous and the next time, shows the first to be wrong.
func (s *holeSearch) followRun(l *sectionLayout, at int, first candidate, restarts func(first, before, next int64) bool) recordRun {
	run := recordRun{last: at, end: at + first.size, count: 1}
	for before := first; ; run.count++ {
		switch rest := len(s.data) - run.end; {
		case rest < 0:
			run.ended = s.atEOF && run.count > 1 // the capture is cut off
			return run
		case run.end-at > maxPayloadRun && run.count > 2:
			run.long = true
			return run
		case rest < smallestBlock+magicBytes && s.atEOF, rest >= classicHeader && startsJoinedCapture(s.data[run.end:]):
			run.ended = true
			return run
		}
		next, ok := l.candidateAt(s.data[run.end:])
		if !ok || !next.consistent && distance(next.nanos, before.nanos) > nearSeconds*nanosPerSecond {
			run.ended = s.atEOF && l.section.Pcapng && isCutBlock(l.section.order(), s.data[run.end:])
			return run
		}
		if next.timed && first.timed && restarts(first.nanos, before.nanos, next.nanos) {
			run.restart = run.end
			return run
		}
		run.last = run.end
		run.end += next.size
		if next.timed {
			before = next
			if !first.timed {
				first = next
			}
		}
	}
}

func isCutBlock(o byteOrder, data []byte) bool {
	size := o.uint32(data[blockSize:])
	return BlockType(o.uint32(data)) == enhancedPacketBlock && size%4 == 0 && size > uint32(len(data)) && size <= usualSnapLength
}

// tryRun returns at if the run of records there ends the hole, and otherwise where to look next.
func (s *holeSearch) tryRun(at int, first candidate) int {
	const leap = 30 * nearSeconds * nanosPerSecond
	earliest := s.times.earliest()
	slack := s.times.slack()
	fitsTime := !first.timed || s.times.allows(first.nanos)
	if !first.consistent && !fitsTime {
		return at + 1
	}
	run := s.followRun(&s.sectionLayout, at, first, func(first, before, next int64) bool {
		switch {
		case !s.times.known:
			return distance(before, next) > leap || next < first-nanosPerSecond
		case first < earliest:
			return next >= earliest
		}
		return next >= earliest && next < first-slack
	})
	// A run with unexpected times must be too large to be the payload of one frame.
	large := run.count > 2 && run.end-at > s.times.largestRecord() && !s.nested
	switch {
	case run.restart > 0:
		return run.restart
	case run.long, run.ended && (fitsTime || large):
		return at
	case run.ended, run.end <= s.claimedEnd, run.end > len(s.data), !fitsTime:
		return run.last + 1
	case !s.times.known && (run.count < 2 || s.nested):
		return run.last + 1
	case s.isBetweenHoles(at, first, run):
		return at
	}
	return run.last + 1
}

// isBetweenHoles reports whether a short run is real packets with more damage after
// them. It goes by the next record that can be found.
func (s *holeSearch) isBetweenHoles(at int, first candidate, run recordRun) bool {
	for next := run.last + 1; next < min(len(s.data), run.end+maxPayloadRun); next++ {
		found, ok := s.candidateAt(s.data[next:])
		if !ok || !found.consistent || !found.timed || !s.times.allows(found.nanos) {
			continue
		}
		// A run inside a payload ends with the payload, which is mostly inside a record.
		cutShort := next < run.end && next-at <= s.times.largestRecord()
		return !cutShort && (!first.timed || found.nanos >= first.nanos-s.times.slack())
	}
	return true
}

// beginsJoinedCapture reports whether a file header begins a capture that was joined on,
// and not one inside a payload. The times of a joined capture need not fit those before
// it.
func (s *holeSearch) beginsJoinedCapture(at int) bool {
	const leap = 3600 * nanosPerSecond
	// The parser reads the header and the interfaces, and stops after the first packet.
	parser, batch := Parser{skipChecks: true}, Batch{}
	size, _ := parser.Parse(s.data[at:min(len(s.data), at+maxPayloadRun)], &batch, 1)
	if len(batch.Packets) > 0 {
		size -= len(batch.Packets[0].Record)
	}
	if parser.section == nil {
		return false
	}
	l := sectionLayout{section: parser.section, interfaces: parser.interfaces, anyUnit: true}
	first, ok := l.candidateAt(s.data[at+size:])
	if !ok {
		return false
	}
	run := s.followRun(&l, at+size, first, func(first, before, next int64) bool {
		if !s.times.known {
			return distance(before, next) > leap
		}
		// A joined capture may reach the expected times, but only in ordinary steps. A jump
		// to them means that the outer capture goes on.
		step := min(leap, 2*max(s.times.forward[0], s.times.forward[1], nanosPerSecond/100))
		return s.times.expects(next) && (next < first || next-before > leap || !s.times.expects(before) && next-before > step)
	})
	return run.restart == 0 && (run.long || run.ended && run.end != s.claimedEnd)
}
