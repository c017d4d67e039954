package pcapio

import (
	"encoding/binary"
	"math"
)

// This file recognises records and IP packets at any offset of a capture, for the check
// of a cut record and for salvage.

// A sectionLayout has what is needed to recognise the records of a section.
type sectionLayout struct {
	section    *Section
	interfaces []*Interface
	history    recordHistory
	// anyUnit admits nanoseconds under a microsecond header.
	anyUnit bool
}

func (p *Parser) sectionLayout() sectionLayout {
	return sectionLayout{section: p.section, interfaces: p.interfaces, history: p.history}
}

func (l *sectionLayout) snapLength() int {
	if len(l.interfaces) == 0 || l.interfaces[0].SnapLength == 0 {
		return usualSnapLength
	}
	return int(min(l.interfaces[0].SnapLength, usualSnapLength))
}

// A candidate is a place that may hold a record or a block.
type candidate struct {
	size  int
	nanos int64
	// timed says that nanos is known.
	timed bool
	// consistent says that its own header or trailer confirms its length.
	consistent bool
}

// candidateAt returns the record or block that data may begin with. A classic record
// may reach past the end of data.
func (l *sectionLayout) candidateAt(data []byte) (candidate, bool) {
	if l.section.Pcapng {
		return l.blockCandidateAt(data)
	}
	from := l.interfaces[0]
	if len(data) < from.headerSize {
		return candidate{}, false
	}
	head := from.classic.readHeader(data)
	if head.captured == 0 || head.captured > usualSnapLength || head.wire > usualSnapLength {
		return candidate{}, false
	}
	const year1973, maxExcess = 100_000_000, 64
	consistent := head.hasConsistentLengths(from.SnapLength)
	// A clock that counts from boot cannot be told from the small numbers in a payload.
	snapped := head.captured < head.wire && (l.history.snapped || head.seconds > year1973)
	overlong := head.captured > head.wire && l.history.overlong && (head.wire == 0 || head.captured-head.wire <= maxExcess)
	fitsUnit := head.fraction <= l.history.maxFraction(&from.classic) || l.anyUnit && head.fraction <= nanosPerSecond
	if !fitsUnit || !consistent && !snapped && !overlong {
		return candidate{}, false
	}
	nanos := int64(head.seconds)*nanosPerSecond + int64(head.fraction)*int64(from.classic.nanosPerTick())
	return candidate{size: from.headerSize + int(head.captured), nanos: nanos, timed: true, consistent: consistent}, true
}

func (l *sectionLayout) blockCandidateAt(data []byte) (candidate, bool) {
	if len(data) < smallestBlock {
		return candidate{}, false
	}
	o := l.section.order()
	kind := BlockType(o.uint32(data))
	if (kind == 0 || kind > SecretsBlock) && kind != customBlock && kind != noCopyCustomBlock {
		return candidate{}, false
	}
	size := framedBlock(o, data)
	if size < kind.smallest() {
		return candidate{}, false
	}
	found := candidate{size: size, consistent: true}
	if kind == enhancedPacketBlock && o.uint32(data[packetCaptured:]) > uint32(size-smallestPacketBlock) {
		return candidate{}, false
	}
	if index := o.uint32(data[blockBody:]); kind == enhancedPacketBlock && index < uint32(len(l.interfaces)) {
		found.nanos = nanosOf(Packet{data[:size], l.interfaces[index]}.Time())
		found.timed = true
	}
	return found, true
}

const ipv4Header, ipv6Header, ipv4Type, ipv6Type = 20, 40, 0x0800, 0x86dd

// datagramEnd returns where the IP packet near the start of a frame says that it
// ends, or 0 if there is none. The frame may be cut short of its wire length.
func datagramEnd(frame []byte, wire uint32) int {
	const maxLinkHeader = 128
	for at := 0; at <= min(maxLinkHeader, len(frame)-ipv4Header); at++ {
		ip := frame[at:]
		etherType := uint16(0)
		if at >= 2 {
			etherType = binary.BigEndian.Uint16(frame[at-2:])
		}
		end, isAnnounced := 0, false
		switch ip[0] >> 4 {
		case 4:
			end = at + int(binary.BigEndian.Uint16(ip[2:]))
			isAnnounced = etherType == ipv4Type || ip[0] == 0x45 && hasIPv4Checksum(ip[:ipv4Header])
		case 6:
			end = at + ipv6Header + int(binary.BigEndian.Uint16(ip[4:]))
			isAnnounced = etherType == ipv6Type
		}
		switch {
		case end > at+ipv6Header && uint32(end) == wire:
			return end
		case isAnnounced && (end < at+ipv4Header || ip[0]>>4 == 6 && end == at+ipv6Header && wire > math.MaxUint16):
			return 0 // segmentation offload leaves the length at 0
		case isAnnounced:
			return end
		}
	}
	return 0
}

func hasIPv4Checksum(header []byte) bool {
	var sum uint32
	for i := 0; i < len(header); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(header[i:]))
	}
	return sum%math.MaxUint16 == 0
}
