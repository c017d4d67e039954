package pcapio

// A hole ends at the first run of records that can be trusted. Well-formed records
// are not enough, since a capture may carry another in its payloads. The records
// of that inner capture give themselves away in one of these ways:
//
//   - they lie inside an IP packet, or a damaged record, that ends where a record begins;
//   - their run breaks off within the length of a frame, across a record's header;
//   - their times are before the hole's, or after those of the records that follow.

import (
	"encoding/binary"
	"math"
)

const (
	// frameReach is more than an IP packet holds, so a longer run is no payload.
	frameReach = 72 << 10
	// searchBytes is how much a search sees at a time. It tries only the first
	// searchStep, so that it can follow each run far enough.
	searchBytes = 1 << 20
	searchStep  = searchBytes - 2*(frameReach+usualSnapLength+frameReach)
)

// A layout says how the records of a section look.
type layout struct {
	section    *Section
	interfaces []*Interface
	habits     habits
	// anyUnit admits nanoseconds under a microsecond header.
	anyUnit bool
}

func (p *Parser) layout() layout {
	return layout{section: p.section, interfaces: p.interfaces, habits: p.habits}
}

// A sighting is something that may be a record or a block.
type sighting struct {
	size  int
	nanos int64
	timed bool
	// plain says that its own header or trailer vouches for its length.
	plain bool
}

// sight looks at the start of data. A classic record may reach past its end.
func (l *layout) sight(data []byte) (sighting, bool) {
	if l.section.Pcapng {
		return l.sightBlock(data)
	}
	from := l.interfaces[0]
	if len(data) < from.recordHeader {
		return sighting{}, false
	}
	const year1973, maxExcess = 100_000_000, 64
	head := from.classic.headOf(data)
	plain := head.captured == head.wire || head.captured < head.wire && head.captured == from.SnapLength
	// A clock that counts from boot cannot be told from the small numbers in a payload.
	snapped := head.captured < head.wire && (l.habits.snapped || head.seconds > year1973)
	overlong := head.captured > head.wire && l.habits.overlong && (head.wire == 0 || head.captured-head.wire <= maxExcess)
	fitsUnit := head.fraction <= l.habits.maxFraction(&from.classic) || l.anyUnit && head.fraction <= nanosPerSecond
	if head.captured-1 >= usualSnapLength || head.wire > usualSnapLength || !fitsUnit || !plain && !snapped && !overlong {
		return sighting{}, false
	}
	nanos := int64(head.seconds)*nanosPerSecond + int64(head.fraction)*int64(from.classic.nanosPerTick())
	return sighting{from.recordHeader + int(head.captured), nanos, true, plain}, true
}

func (l *layout) sightBlock(data []byte) (sighting, bool) {
	if len(data) < smallestBlock {
		return sighting{}, false
	}
	o := l.section.order()
	kind := BlockType(o.uint32(data))
	if (kind == 0 || kind > SecretsBlock) && kind != customBlock && kind != localCustomBlock {
		return sighting{}, false
	}
	size := framedBlock(o, data)
	if size < kind.smallest() {
		return sighting{}, false
	}
	seen := sighting{size: size, plain: true}
	if kind == enhancedPacketBlock && o.uint32(data[packetCaptured:]) > uint32(size-smallestPacketBlock) {
		return sighting{}, false
	}
	if index := o.uint32(data[blockBody:]); kind == enhancedPacketBlock && index < uint32(len(l.interfaces)) {
		seen.nanos, seen.timed = nanosOf(Packet{data[:size], l.interfaces[index]}.Time()), true
	}
	return seen, true
}

// A search looks for the end of one hole.
type search struct {
	past *past
	layout

	// data is all that is left if ended.
	data  []byte
	ended bool
	// fresh says that data begins where the hole does.
	fresh bool
	// claimed is where the record that the hole begins with says that it ends.
	claimed int
	// sure, unless 0, is where the hole ends at the latest.
	sure int
	// nested says that a file header has been passed that began no capture of its own.
	nested bool
}

// find returns the offset at which the hole ends, or else how much of data is
// surely a part of it.
func (s *search) find(data []byte, final bool) (at int, found bool) {
	s.data, s.ended = data, len(data) < searchBytes
	until := len(data)
	if !s.ended {
		until = searchStep
	} else if !final { // a stream has gone quiet, and may be inside a header
		until = max(len(data)-smallestPacketBlock, 0)
	}
	if s.fresh {
		at, s.fresh = s.leaveFirst(), false
	}
	if s.sure > 0 {
		until = min(until, s.sure)
	}
	for at < until {
		next := at + 1
		if len(data)-at >= classicHeader && startsJoinedCapture(data[at:]) {
			if s.trustsHeader(at) {
				return at, true
			}
			s.nested = true
		} else if first, ok := s.sight(data[at:]); ok {
			next = s.judge(at, first)
			if next == at {
				return at, true
			}
		} else if data[at]>>4|2 == 6 {
			next = max(next, s.afterDatagram(at))
		}
		at = next
	}
	if s.sure > 0 && at >= s.sure && s.sure <= len(data) {
		return s.sure, true
	}
	s.claimed, s.sure = max(s.claimed-at, 0), max(s.sure-at, 0)
	return min(at, len(data)), false
}

// leaveFirst returns where to look first: after the damaged record, if one of its
// lengths is still right.
func (s *search) leaveFirst() int {
	o := s.section.order()
	var sizes [2]int
	switch {
	case s.section.Pcapng && len(s.data) >= packetFrame:
		sizes[0] = padded(int(min(o.uint32(s.data[blockSize:]), maxRecordBytes)))
		sizes[1] = smallestPacketBlock + padded(int(min(o.uint32(s.data[packetCaptured:]), maxRecordBytes)))
		if framedBlock(o, s.data) > 0 {
			return sizes[0]
		}
		if BlockType(o.uint32(s.data)) == enhancedPacketBlock && sizes[0] == sizes[1] {
			s.claimed = sizes[0]
		}
		// Its closing length is as good as the one that it begins with.
		for end := sizes[1]; end <= min(len(s.data), sizes[1]+usualFrame); end += 4 {
			if o.uint32(s.data[end-blockTrailer:]) == uint32(end) && s.beginsRecord(end) {
				return end
			}
		}
	case !s.section.Pcapng && len(s.data) >= s.interfaces[0].recordHeader:
		from := s.interfaces[0]
		head := from.classic.headOf(s.data)
		if seen, ok := s.sight(s.data); ok && seen.plain && (!s.past.known || s.past.expects(seen.nanos)) {
			s.claimed = seen.size
			s.past.add(seen.nanos, 0)
		}
		sizes = [2]int{from.recordHeader + int(min(head.captured, maxRecordBytes)), from.recordHeader + int(min(head.wire, maxRecordBytes))}
		// If both lengths are wrong, that of its IP packet may be right.
		if end := from.recordHeader + datagramEnd(s.data[from.recordHeader:], head.wire); sizes[0] == sizes[1] && end < sizes[0] {
			sizes[0] = end
		}
	}
	for _, size := range [...]int{min(sizes[0], sizes[1]), max(sizes[0], sizes[1])} {
		if size > classicRecord && size <= frameReach && sizes[0] != sizes[1] && s.beginsRecord(size) {
			return size
		}
	}
	return 1
}

// beginsRecord reports whether the input ends at an offset, or goes on there with
// a record of the right time.
func (s *search) beginsRecord(at int) bool {
	if at >= len(s.data) {
		return at == len(s.data) && s.ended
	}
	seen, ok := s.sight(s.data[at:])
	return ok && seen.plain && (!seen.timed || !s.past.known || s.past.expects(seen.nanos))
}

const ipv4Header, ipv6Header, ipv4Type, ipv6Type = 20, 40, 0x0800, 0x86dd

// afterDatagram returns where the next record begins if an IP packet that fills
// its frame begins at an offset, and otherwise 0.
func (s *search) afterDatagram(at int) int {
	const checkSequence, maxLinkHeader = 4, 64
	ip := s.data[at:]
	// A record whose header is whole may have lost bytes of its packet.
	if len(ip) < ipv6Header || at < 2 || s.habits.snapped || at < s.claimed {
		return 0
	}
	size, etherType := int(binary.BigEndian.Uint16(ip[2:])), binary.BigEndian.Uint16(s.data[at-2:])
	checked := ip[0] == 0x45 && hasIPv4Checksum(ip[:ipv4Header])
	if ip[0]>>4 == 6 && etherType == ipv6Type {
		size = ipv6Header + int(binary.BigEndian.Uint16(ip[4:]))
	} else if !checked && (ip[0] != 0x45 || etherType != ipv4Type) {
		return 0
	}
	if snap := s.snapLength(); size < ipv4Header || size > snap || !checked && size > max(s.past.largest, usualFrame) {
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

func (l *layout) snapLength() int {
	if len(l.interfaces) == 0 || l.interfaces[0].SnapLength == 0 {
		return usualSnapLength
	}
	return int(min(l.interfaces[0].SnapLength, usualSnapLength))
}

func hasIPv4Checksum(header []byte) bool {
	var sum uint32
	for i := 0; i < len(header); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(header[i:]))
	}
	return sum%math.MaxUint16 == 0
}

// A run is records that follow each other.
type run struct {
	// last is where the last record begins, and end where it says that it ends.
	last, end, count int
	// A run that is neither long nor at the end of its capture is broken.
	long, ended bool
	// restart, unless 0, is where the times turn to what they should have been.
	restart int
}

// follow walks a run. Turns reports whether a later time shows the first to be wrong.
func (s *search) follow(l *layout, at int, first sighting, turns func(first, before, next int64) bool) run {
	r := run{last: at, end: at + first.size, count: 1}
	for before := first; ; r.count++ {
		switch rest := len(s.data) - r.end; {
		case rest < 0:
			r.ended = s.ended && r.count > 1 // the capture is cut off
			return r
		case r.end-at > frameReach && r.count > 2:
			r.long = true
			return r
		case rest < smallestBlock+magicBytes && s.ended, rest >= classicHeader && startsJoinedCapture(s.data[r.end:]):
			r.ended = true
			return r
		}
		next, ok := l.sight(s.data[r.end:])
		if !ok || !next.plain && max(next.nanos, before.nanos)-min(next.nanos, before.nanos) > nearSeconds*nanosPerSecond {
			r.ended = s.ended && l.section.Pcapng && isCutBlock(l.section.order(), s.data[r.end:])
			return r
		}
		if next.timed && first.timed && turns(first.nanos, before.nanos, next.nanos) {
			r.restart = r.end
			return r
		}
		r.last, r.end = r.end, r.end+next.size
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

// judge returns at if a record there ends the hole, and otherwise where to look next.
func (s *search) judge(at int, first sighting) int {
	const leap = 30 * nearSeconds * nanosPerSecond
	earliest, slack := s.past.earliest(), s.past.slack()
	expected := !first.timed || s.past.expects(first.nanos)
	if !first.plain && s.past.known && !expected {
		return at + 1
	}
	r := s.follow(&s.layout, at, first, func(first, before, next int64) bool {
		switch {
		case !s.past.known:
			return max(before, next)-min(before, next) > leap || next < first-nanosPerSecond
		case first < earliest:
			return next >= earliest
		}
		return next >= earliest && next < first-slack
	})
	// Without its time to go by, a run must be too large for the frames seen so far.
	large := r.count > 2 && r.end-at > max(s.past.largest, usualFrame) && !s.nested
	switch {
	case r.restart > 0:
		return r.restart
	case r.long, r.ended && (expected || large || !s.past.known):
		return at
	case r.ended:
		return r.last + 1
	case r.end <= s.claimed, r.end > len(s.data), s.past.known && !expected, !s.past.known && (r.count < 2 || s.nested):
		return r.last + 1
	case s.isBetweenHoles(at, first, r):
		return at
	}
	return r.last + 1
}

// isBetweenHoles judges a short run by the record that comes next after it.
func (s *search) isBetweenHoles(at int, first sighting, r run) bool {
	for next := r.last + 1; next < min(len(s.data), r.end+frameReach); next++ {
		seen, ok := s.sight(s.data[next:])
		if !ok || !seen.plain || !seen.timed || s.past.known && !s.past.expects(seen.nanos) {
			continue
		}
		// What a payload has of a run ends with the payload, mostly inside a record.
		cutShort := next < r.end && next-at <= max(s.past.largest, usualFrame)
		return !cutShort && (!first.timed || seen.nanos >= first.nanos-s.past.slack())
	}
	return true
}

// usualFrame is the size of a record with a full Ethernet frame.
const usualFrame = 1600

// trustsHeader reports whether a file header begins a capture that was joined on,
// and not one that a packet carries. Its clock may be any.
func (s *search) trustsHeader(at int) bool {
	const leap = 3600 * nanosPerSecond
	// Its interfaces are read with it, but no packet.
	parser, batch := Parser{trusting: true}, Batch{}
	size, _ := parser.Parse(s.data[at:min(len(s.data), at+frameReach)], &batch, 1)
	if len(batch.Packets) > 0 {
		size -= len(batch.Packets[0].Record)
	}
	if parser.section == nil {
		return false
	}
	l := layout{section: parser.section, interfaces: parser.interfaces}
	l.anyUnit = true
	first, ok := l.sight(s.data[at+size:])
	if !ok {
		return false
	}
	r := s.follow(&l, at+size, first, func(first, before, next int64) bool {
		if !s.past.known {
			return max(before, next)-min(before, next) > leap
		}
		// A capture that overlaps the first in time gets there in steps like its own.
		step := min(leap, 2*max(s.past.forward[0], s.past.forward[1], nanosPerSecond/100))
		return s.past.expects(next) && (next < first || next-before > leap || !s.past.expects(before) && next-before > step)
	})
	return r.restart == 0 && (r.long || r.ended && r.end != s.claimed)
}
