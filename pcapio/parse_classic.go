package pcapio

import "slices"

// scanRecords takes whole records that give no cause for doubt, and returns their
// bytes. It is the serial part of every split: each length must be loaded before
// the next can be found.
func (p *Parser) scanRecords(data []byte, batch *Batch, maxPackets int) int {
	from := p.interfaces[0]
	if from.classic.ancient {
		return 0
	}
	scan := scanSome[littleEndian]
	if from.classic.order.big {
		scan = scanSome[bigEndian]
	}
	at, asked, usual := 0, 0, p.usualRecords()
	for maxPackets > 0 {
		asked = askAhead(data, at, asked)
		known, room := len(batch.Packets), min(maxPackets, scanStep, (len(data)-at)/typicalRecordBytes+1)
		batch.Packets = slices.Grow(batch.Packets, room)
		end, count := scan(data, at, from, usual, batch.Packets[known:known+room])
		batch.Packets, maxPackets = batch.Packets[:known+count], maxPackets-count
		stopped := end < at+prefetchStep && count < room
		at = end
		if stopped {
			break
		}
	}
	if at > 0 {
		last := from.classic.headOf(batch.Packets[len(batch.Packets)-1].Record)
		p.habits.follow(last.seconds, last.fraction)
	}
	return at
}

// scanStep is how many records begin in a prefetchStep, at most.
const scanStep = prefetchStep / classicRecord

// scanSome takes the records that begin in the next prefetchStep. It calls
// nothing, so that all its values stay in registers.
func scanSome[Order littleEndian | bigEndian](data []byte, at int, from *Interface, usual usualRecords, room []Packet) (end, count int) {
	var order Order
	o := byteOrder{big: len(order) > 0}
	for last := min(at+prefetchStep-1, len(data)-classicRecord); at <= last && count < len(room); count++ {
		head := (*[classicRecord]byte)(data[at : at+classicRecord])
		captured, wire := o.uint32(head[classicCaptured:]), o.uint32(head[classicWire:])
		next := at + from.recordHeader + int(captured)
		if captured-1 >= usualSnapLength || next > len(data) || o.uint32(head[classicFraction:]) > usual.maxFraction ||
			captured != wire && !usual.isSnapped(captured, wire) {
			break
		}
		room[count], at = Packet{data[at:next], from}, next
	}
	return at, count
}

// A recordHead is the header of a classic record.
type recordHead struct{ seconds, fraction, captured, wire uint32 }

func (f *ClassicFormat) headOf(record []byte) recordHead {
	captured, wire := f.lengthFields(record)
	o := f.order
	return recordHead{o.uint32(record), o.uint32(record[classicFraction:]), o.uint32(record[captured:]), o.uint32(record[wire:])}
}

// parseRecord takes one record of any size unless it looks like garbage, or the
// header of a capture that follows.
func (p *Parser) parseRecord(data []byte, batch *Batch) (int, error) {
	from := p.interfaces[0]
	if p.lacks(data, from.recordHeader) {
		return 0, nil
	}
	if startsJoinedCapture(data) {
		return p.parseFileHeader(data, batch)
	}
	head := from.classic.headOf(data)
	if head.captured > maxRecordBytes {
		return 0, tooLarge("record", head.captured)
	}
	if !p.trusting {
		if err := p.doubtRecord(data, head); err != nil || p.need > 0 {
			return 0, err
		}
	}
	size := from.recordHeader + int(head.captured)
	if p.lacks(data, size) {
		return 0, nil
	}
	batch.Packets = append(batch.Packets, Packet{data[:size], from})
	return size, nil
}
