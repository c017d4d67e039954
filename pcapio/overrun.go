package pcapio

// A record that runs past the end of the input is either cut off, or has a wrong
// length and the later records inside it. The payload of a cut record may hold
// records too, when a capture was copied over the network. Those lie inside the
// frame's IP packet, follow a file header, or are older than the frame and break off.

import (
	"encoding/binary"
	"math"
)

// An overrun is a record that runs past the end of the input.
type overrun struct {
	layout
	// data is the rest of the input, from the record's start.
	data           []byte
	frameAt        int
	captured, wire uint32
	nanos          int64
}

// isCutOff judges a classic record that runs past the end of the input.
func (p *Parser) isCutOff(data []byte, head recordHead) bool {
	from, usual := p.interfaces[0], p.usualRecords()
	fits := head.captured == head.wire || usual.isSnapped(head.captured, head.wire)
	inTime := !p.habits.began || nearInTime(head.seconds, p.habits.lastSeconds)
	if head.captured > head.wire && !p.habits.overlong || !inTime && (!fits || head.fraction > usual.maxFraction) {
		return false
	}
	o := overrun{p.layout(), data, from.recordHeader, head.captured, head.wire, nanosOf(Packet{data, from}.Time())}
	p.nextRecord = o.nextRecord()
	return p.nextRecord == 0
}

// isCutOffBlock judges a pcapng block that runs past the end of the input.
func (p *Parser) isCutOffBlock(order byteOrder, data []byte) bool {
	kind, size := BlockType(order.uint32(data)), order.uint32(data[blockSize:])
	o := overrun{data: data}
	switch {
	case kind == simplePacketBlock:
		o.frameAt, o.wire = simpleFrame, order.uint32(data[blockBody:])
		o.captured = min(o.wire, size-uint32(kind.smallest()))
	case (kind == enhancedPacketBlock || kind == obsoletePacketBlock) && len(data) >= packetFrame:
		o.frameAt, o.captured, o.wire = packetFrame, order.uint32(data[packetCaptured:]), order.uint32(data[packetWire:])
		if index := order.uint32(data[blockBody:]); index < uint32(len(p.interfaces)) {
			o.nanos = nanosOf(Packet{data, p.interfaces[index]}.Time())
		}
	}
	if o.captured > size-uint32(kind.smallest()) {
		return false
	}
	// Its closing length or another block may follow what it has of a frame.
	frameEnd := o.frameAt + padded(int(o.captured))
	for end := kind.smallest(); end <= len(data); end += 4 {
		isClosed, isPastFrame := order.uint32(data[end-blockTrailer:]) == uint32(end), end > frameEnd
		next := framedBlock(order, data[end:])
		if next > 0 && (isClosed || isPastFrame && BlockType(order.uint32(data[end:])) == enhancedPacketBlock) {
			p.nextRecord = end
			return false
		}
		// The last number before a cut may happen to be its own offset.
		if isClosed && end == len(data) && o.frameAt == packetFrame && isPastFrame && optionsAt(order, data, frameEnd).isSound() {
			return false
		}
	}
	if p.section == nil || !p.section.Pcapng {
		return true
	}
	o.layout = p.layout()
	p.nextRecord = o.nextRecord()
	return p.nextRecord == 0
}

// nextRecord returns where the first later record of the capture lies inside the record, or 0.
func (o *overrun) nextRecord() int {
	const maxTrailer = 64
	// Nothing from payloadEnd on can be the frame's payload.
	start, payloadEnd := o.frameAt, o.frameAt+int(o.captured)
	if size := datagramEnd(o.data[o.frameAt:], o.wire); size > 0 {
		payloadEnd = min(payloadEnd, o.frameAt+size)
		isWhole := o.captured == o.wire || int(o.captured) == o.snapLength()
		if isWhole && uint32(size) <= o.wire && o.wire-uint32(size) <= maxTrailer {
			start = payloadEnd // the IP header confirms the length
		}
	} else if o.captured > usualSnapLength {
		payloadEnd = start
	}
	nested := false
	for at := start; at < len(o.data); at++ {
		nested = nested || len(o.data)-at >= classicHeader && startsJoinedCapture(o.data[at:])
		r := o.runAt(at)
		isAll := r.end == len(o.data)
		if !isAll && !r.isLong {
			continue
		}
		if r.last >= payloadEnd || !nested && (isAll || r.latest >= o.nanos) {
			return at
		}
		at = r.last
	}
	return 0
}

// An innerRun is records that follow each other inside an overrun.
type innerRun struct {
	last, end int
	latest    int64
	// A long run has enough records of about one time to be more than chance.
	isLong bool
}

func (o *overrun) runAt(at int) innerRun {
	const near = nearSeconds * nanosPerSecond
	r, before, inTime := innerRun{end: at}, o.nanos, 0
	for r.end < len(o.data) {
		seen, ok := o.sight(o.data[r.end:])
		if !ok {
			break
		}
		if !seen.timed {
			seen.nanos = before
		}
		isNear := max(seen.nanos, before)-min(seen.nanos, before) <= near
		if !isNear && !seen.plain {
			break
		}
		if isNear {
			inTime++
		}
		r.last, r.end, r.latest, before = r.end, r.end+seen.size, max(r.latest, seen.nanos), seen.nanos
	}
	r.isLong = inTime > 1 || r.end > at && o.section.Pcapng
	return r
}

// datagramEnd returns where the IP packet near the start of a frame says that it
// ends, or 0 if there is none. The frame may be cut short of its wire length.
func datagramEnd(frame []byte, wire uint32) int {
	const maxLinkHeader = 128
	for at := 0; at <= min(maxLinkHeader, len(frame)-ipv4Header); at++ {
		ip, etherType := frame[at:], uint16(0)
		if at >= 2 {
			etherType = binary.BigEndian.Uint16(frame[at-2:])
		}
		end, isAnnounced := 0, false
		switch ip[0] >> 4 {
		case 4:
			end = at + int(binary.BigEndian.Uint16(ip[2:]))
			isAnnounced = etherType == ipv4Type || ip[0] == 0x45 && hasIPv4Checksum(ip[:ipv4Header])
		case 6:
			end, isAnnounced = at+ipv6Header+int(binary.BigEndian.Uint16(ip[4:])), etherType == ipv6Type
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

// IsCutOff reports whether the rest of a capture, which is less than a record, is
// a cut record and not damage. Headers are the capture's file header, or its
// section and interface blocks.
func IsCutOff(headers, rest []byte) bool {
	var p Parser
	if _, err := p.Parse(headers, new(Batch), math.MaxInt); err != nil {
		return false
	}
	p.final = true
	_, err := p.Parse(rest, new(Batch), 1)
	return err == nil
}
