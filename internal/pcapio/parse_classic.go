package pcapio

import (
	"errors"
	"fmt"
	"slices"
)

// scanRecords takes whole records of an ordinary size and returns their bytes.
// It is the serial part of every split: each length must be loaded before the
// next can be found.
func scanRecords(data []byte, from *Interface, batch *Batch, maxPackets int) int {
	if from.classic.ancient {
		return 0
	}
	at, asked := 0, 0
	for maxPackets > 0 {
		asked = askAhead(data, at, asked)
		batch.Packets = slices.Grow(batch.Packets, min(maxPackets, scanStep))
		known := len(batch.Packets)
		end, count := scanSome(data, at, from, batch.Packets[known:known+min(maxPackets, scanStep)])
		batch.Packets, maxPackets = batch.Packets[:known+count], maxPackets-count
		if end < at+prefetchStep && count < scanStep {
			return end
		}
		at = end
	}
	return at
}

// scanStep is how many records begin in a prefetchStep, at most.
const scanStep = prefetchStep / classicRecord

// scanSome takes the records that begin in the next prefetchStep. It calls
// nothing, so that all its values stay in registers.
func scanSome(data []byte, at int, from *Interface, room []Packet) (end, count int) {
	o, header := from.classic.order, from.recordHeader
	for last := min(at+prefetchStep-1, len(data)-classicRecord); at <= last && count < len(room); count++ {
		captured := o.uint32(data[at+classicCaptured : at+classicWire])
		next := at + header + int(captured)
		if captured-1 >= usualSnapLength || next > len(data) {
			break
		}
		room[count], at = Packet{data[at:next], from}, next
	}
	return at, count
}

// parseRecord takes one record of any size, unless it looks like garbage.
func (p *Parser) parseRecord(data []byte, batch *Batch) (int, error) {
	from := p.interfaces[0]
	if p.lacks(data, from.recordHeader) {
		return 0, nil
	}
	capturedAt, wireAt := from.classic.lengthFields(data)
	captured, wire := from.classic.order.uint32(data[capturedAt:]), from.classic.order.uint32(data[wireAt:])
	switch {
	case captured > maxRecordBytes:
		return 0, tooLarge("record", captured)
	case captured > usualSnapLength && captured > wire:
		return 0, fmt.Errorf("a record claims %d bytes of a frame of %d", captured, wire)
	case captured == 0 && startsCapture(data):
		return 0, errJoined
	}
	size := from.recordHeader + int(captured)
	// A crash can leave a file's end filled with zeros, which read as empty
	// packets. One such packet may be real; two in a row are not.
	if captured == 0 && allZero(data[:min(len(data), 2*size)]) {
		if len(data) >= 2*size {
			return 0, errors.New("zeros stand where a record should begin")
		}
		if p.unfinished && p.lacks(data, 2*size) {
			return 0, nil
		}
	}
	if p.lacks(data, size) {
		return 0, nil
	}
	batch.Packets = append(batch.Packets, Packet{data[:size], from})
	return size, nil
}

func allZero(data []byte) bool {
	for _, b := range data {
		if b != 0 {
			return false
		}
	}
	return true
}
