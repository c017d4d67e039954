package pcapio

import "slices"

// scanRecords is the fast path for classic pcap. It takes whole records that are within
// recordLimits, and returns their size. It is the serial part of every split, since each
// length must be loaded before the next can be found.
func (p *Parser) scanRecords(data []byte, batch *Batch, maxPackets int) int {
	from := p.interfaces[0]
	if from.classic.oldVersion {
		return 0
	}
	scan := scanChunk[littleEndian]
	if from.classic.order.big {
		scan = scanChunk[bigEndian]
	}
	at := 0
	prefetched := 0
	limits := p.recordLimits()
	for maxPackets > 0 {
		prefetched = prefetchAhead(data, at, prefetched)
		known := len(batch.Packets)
		room := min(maxPackets, scanStep, (len(data)-at)/typicalRecordBytes+1)
		batch.Packets = slices.Grow(batch.Packets, room)
		end, count := scan(data, at, from, limits, batch.Packets[known:known+room])
		batch.Packets = batch.Packets[:known+count]
		maxPackets -= count
		stopped := end < at+prefetchStep && count < room
		at = end
		if stopped {
			break
		}
	}
	if at > 0 {
		last := from.classic.readHeader(batch.Packets[len(batch.Packets)-1].Record)
		p.history.observe(last.seconds, last.fraction)
	}
	return at
}

// scanStep is how many records begin in a prefetchStep, at most.
const scanStep = prefetchStep / classicRecord

// scanChunk takes the records that begin in the next prefetchStep. It calls
// nothing, so that all its values stay in registers.
func scanChunk[Order littleEndian | bigEndian](data []byte, at int, from *Interface, limits recordLimits, room []Packet) (end, count int) {
	var order Order
	o := byteOrder{big: len(order) > 0}
	for last := min(at+prefetchStep-1, len(data)-classicRecord); at <= last && count < len(room); count++ {
		head := (*[classicRecord]byte)(data[at : at+classicRecord])
		captured := o.uint32(head[classicCaptured:])
		wire := o.uint32(head[classicWire:])
		next := at + from.headerSize + int(captured)
		if captured-1 >= usualSnapLength || next > len(data) || o.uint32(head[classicFraction:]) > limits.maxFraction ||
			captured != wire && !limits.isSnapped(captured, wire) {
			break
		}
		room[count] = Packet{data[at:next], from}
		at = next
	}
	return at, count
}

// A recordHeader is the header of a classic record.
type recordHeader struct{ seconds, fraction, captured, wire uint32 }

func (f *ClassicFormat) readHeader(record []byte) recordHeader {
	captured, wire := f.lengthFields(record)
	o := f.order
	return recordHeader{o.uint32(record), o.uint32(record[classicFraction:]), o.uint32(record[captured:]), o.uint32(record[wire:])}
}

// parseRecord is the general path for classic pcap. It checks and takes one record of
// any size, or the header of a capture that was joined on.
func (p *Parser) parseRecord(data []byte, batch *Batch) (int, error) {
	from := p.interfaces[0]
	if p.needs(data, from.headerSize) {
		return 0, nil
	}
	if startsJoinedCapture(data) {
		return p.parseFileHeader(data, batch)
	}
	head := from.classic.readHeader(data)
	if head.captured > maxRecordBytes {
		return 0, tooLarge("record", head.captured)
	}
	if !p.skipChecks {
		if err := p.checkRecord(data, head); err != nil || p.need > 0 {
			return 0, err
		}
	}
	size := from.headerSize + int(head.captured)
	if p.needs(data, size) {
		return 0, nil
	}
	batch.Packets = append(batch.Packets, Packet{data[:size], from})
	return size, nil
}
