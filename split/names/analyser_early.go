package names

import (
	"encoding/binary"
	"iter"

	"github.com/capsplit/capsplit/split/session"
)

// earlySegments keeps the first segments of directions whose SYN was missed, in case
// they are later parts of a hello that came out of order. Hardly any are, so keeping
// one must be cheap: they are written to a ring, and lost when it wraps around.
//
//	row (4) | place of the row's previous entry (4) | sequence number (4) | size (2) | side (1) | data
type earlySegments struct {
	ring []byte
	// end counts the bytes written. An entry's place is the count at its start, plus one.
	end uint32
}

const (
	earlyBytes   = 2 << 20
	earlyHeader  = 15
	maxEarlySize = 1<<16 - 1
)

// An earlySegment is valid until the next is added.
type earlySegment struct {
	side int
	seq  uint32
	data []byte
}

// add takes the place of a row's latest entry, or 0, and returns that of the new one.
func (e *earlySegments) add(row session.Row, before uint32, s earlySegment) (place uint32) {
	if e.ring == nil { // an entry that begins near the end runs on past it
		e.ring = make([]byte, earlyBytes+earlyHeader+maxEarlySize)
	}
	entry := e.ring[e.end%earlyBytes:]
	le := binary.LittleEndian
	size := copy(entry[earlyHeader:earlyHeader+maxEarlySize], s.data)
	le.PutUint32(entry, uint32(row))
	le.PutUint32(entry[4:], before)
	le.PutUint32(entry[8:], s.seq)
	le.PutUint16(entry[12:], uint16(size))
	entry[14] = byte(s.side)
	place = e.end + 1
	e.end += uint32(earlyHeader + size)
	return place
}

// of yields what is left of a row's segments, from the entry at a place backwards.
func (e *earlySegments) of(row session.Row, place uint32) iter.Seq[earlySegment] {
	return func(yield func(earlySegment) bool) {
		le := binary.LittleEndian
		for count := 0; place != 0 && e.end-(place-1) <= earlyBytes && count < 2*int(maxEarly); count++ {
			entry := e.ring[(place-1)%earlyBytes:]
			if le.Uint32(entry) != uint32(row) {
				return
			}
			data := entry[earlyHeader:][:le.Uint16(entry[12:])]
			if !yield(earlySegment{side: int(entry[14]), seq: le.Uint32(entry[8:]), data: data}) {
				return
			}
			place = le.Uint32(entry[4:])
		}
	}
}
