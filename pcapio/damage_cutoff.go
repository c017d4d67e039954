package pcapio

import "math"

// This file tells a capture that was cut off from a damaged one. A record that runs past
// the end of the input has a wrong length if later records lie inside it. But a payload
// may hold records too, when a capture was copied over the network. Those are recognised
// because they lie inside the frame's IP packet, follow a file header, or are older than
// the frame and break off.

// An overrun is a record that runs past the end of the input.
type overrun struct {
	sectionLayout
	// data is the rest of the input, from the record's start.
	data           []byte
	frameAt        int
	captured, wire uint32
	nanos          int64
}

// isCutOff reports whether a classic record that runs past the end of the input was
// cut off, and does not have a wrong length.
func (p *Parser) isCutOff(data []byte, head recordHeader) bool {
	from := p.interfaces[0]
	limits := p.recordLimits()
	if head.captured > head.wire && !p.history.overlong {
		return false
	}
	usualLength := head.captured == head.wire || limits.isSnapped(head.captured, head.wire)
	jumpsInTime := p.history.hasRecord && !nearInTime(head.seconds, p.history.lastSeconds)
	if jumpsInTime && (!usualLength || head.fraction > limits.maxFraction) {
		return false
	}
	o := overrun{
		sectionLayout: p.sectionLayout(), data: data, frameAt: from.headerSize,
		captured: head.captured, wire: head.wire, nanos: nanosOf(Packet{data, from}.Time()),
	}
	p.nextRecord = o.nextRecord()
	return p.nextRecord == 0
}

// isCutOffBlock is isCutOff for a pcapng block.
func (p *Parser) isCutOffBlock(order byteOrder, data []byte) bool {
	kind := BlockType(order.uint32(data))
	size := order.uint32(data[blockSize:])
	o := overrun{data: data}
	switch {
	case kind == simplePacketBlock:
		o.frameAt = simpleFrame
		o.wire = order.uint32(data[blockBody:])
		o.captured = min(o.wire, size-uint32(kind.smallest()))
	case (kind == enhancedPacketBlock || kind == obsoletePacketBlock) && len(data) >= packetFrame:
		o.frameAt = packetFrame
		o.captured = order.uint32(data[packetCaptured:])
		o.wire = order.uint32(data[packetWire:])
		if index := order.uint32(data[blockBody:]); index < uint32(len(p.interfaces)) {
			o.nanos = nanosOf(Packet{data, p.interfaces[index]}.Time())
		}
	}
	if o.captured > size-uint32(kind.smallest()) {
		return false
	}
	// A trailing length or another block inside it shows that its leading length is wrong.
	frameEnd := o.frameAt + padded(int(o.captured))
	for end := kind.smallest(); end <= len(data); end += 4 {
		isClosed := order.uint32(data[end-blockTrailer:]) == uint32(end)
		isPastFrame := end > frameEnd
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
	o.sectionLayout = p.sectionLayout()
	p.nextRecord = o.nextRecord()
	return p.nextRecord == 0
}

// nextRecord returns the offset of the first later record that lies inside the overrun,
// or 0 if there is none.
func (o *overrun) nextRecord() int {
	const maxTrailer = 64
	// Nothing from payloadEnd on can be the frame's payload.
	start := o.frameAt
	payloadEnd := o.frameAt + int(o.captured)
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
		run := o.runAt(at)
		reachesEOF := run.end == len(o.data)
		if !reachesEOF && !run.isLong {
			continue
		}
		if run.last >= payloadEnd || !nested && (reachesEOF || run.latest >= o.nanos) {
			return at
		}
		at = run.last
	}
	return 0
}

// An innerRun is a series of adjacent records inside an overrun.
type innerRun struct {
	last, end int
	latest    int64
	// A long run has enough records of about one time to be more than chance.
	isLong bool
}

func (o *overrun) runAt(at int) innerRun {
	const near = nearSeconds * nanosPerSecond
	run := innerRun{end: at}
	before := o.nanos
	inTime := 0
	for run.end < len(o.data) {
		found, ok := o.candidateAt(o.data[run.end:])
		if !ok {
			break
		}
		if !found.timed {
			found.nanos = before
		}
		isNear := distance(found.nanos, before) <= near
		if !isNear && !found.consistent {
			break
		}
		if isNear {
			inTime++
		}
		run.last = run.end
		run.end += found.size
		run.latest = max(run.latest, found.nanos)
		before = found.nanos
	}
	run.isLong = inTime > 1 || run.end > at && o.section.Pcapng
	return run
}

// IsCutOff reports whether rest, the incomplete last record of a capture, was cut off
// and is not damaged. Headers is the capture's file header, or its section and interface
// blocks.
func IsCutOff(headers, rest []byte) bool {
	var p Parser
	if _, err := p.Parse(headers, new(Batch), math.MaxInt); err != nil {
		return false
	}
	p.atEOF = true
	_, err := p.Parse(rest, new(Batch), 1)
	return err == nil
}
