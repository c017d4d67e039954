package pcapio

import (
	"errors"
	"fmt"
)

// scanRecords takes whole records of an ordinary size and returns their bytes.
// It is the serial part of every split: each length must be loaded before the
// next can be found.
func scanRecords(data []byte, from *Interface, batch *Batch, mostPackets int) int {
	if from.classic.ancient {
		return 0
	}
	o, header, packets := from.classic.order, from.recordHeader, batch.Packets
	at, asked := 0, 0
	for ; mostPackets > 0 && at+classicRecord <= len(data); mostPackets-- {
		if at+lookAhead > asked {
			asked = askAhead(data, at, asked)
		}
		captured := o.uint32(data[at+classicCaptured : at+classicWire])
		end := at + header + int(captured)
		if captured-1 >= usualSnapLength || end > len(data) {
			break
		}
		packets = append(packets, Packet{data[at:end], from})
		at = end
	}
	batch.Packets = packets
	return at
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
	case captured > mostRecordBytes:
		return 0, tooLarge("record", captured)
	case captured > usualSnapLength && captured > wire:
		return 0, fmt.Errorf("a record claims %d bytes of a frame of %d", captured, wire)
	case captured == 0 && startsCapture(data):
		return 0, errors.New("another capture's header follows; captures are joined with --merge, not end to end")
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
