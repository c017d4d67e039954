package archive

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/archive/internal/squeeze"
	"github.com/capsplit/capsplit/internal/column"
)

// A packer turns parts of segments into their stored bytes. Each goroutine
// that compresses has its own.
type packer struct {
	raw     bool
	frames  squeeze.Encoder
	columns column.Encoder

	plain, order []byte
	places       []uint64
	shapes       []squeeze.Record
	// touched keeps the compiler from dropping the reads of touch.
	touched byte
}

// pack fills in one part of a segment that has been clustered.
func (p *packer) pack(s *segment, number int) {
	plain, places, opaque := s.blocks, s.blockPlaces, false
	p.shapes = append(p.shapes[:0], squeeze.Record{Size: uint32(len(plain))})
	if !s.head.holdsBlocks(number) {
		var records []record
		records, opaque = s.packetsOf(number)
		p.gather(s.packets, records)
		plain, places = p.plain, p.places
	}
	// Less its index, the place of a packet that stays in line equals the last.
	for i := range places {
		places[i] -= uint64(i)
	}
	p.order = p.columns.Append(p.order[:0], column.Delta, places)
	stored := slices.Grow(s.stored[number], envelopeBytes+len(p.order)+squeeze.Bound(len(plain)))
	stored = appendEnvelope(stored, orderTag, p.order)
	if p.raw {
		stored = squeeze.AppendRaw(stored, plain)
	} else {
		stored = p.frames.Append(stored, plain, p.shapes, opaque)
	}
	s.stored[number] = stored
	s.head.parts[number] = part{len(stored), len(plain), len(places), xxhash.Sum64(stored)}
	p.plain = shrink(p.plain)
}

// gather puts records end to end.
func (p *packer) gather(packets []byte, records []record) {
	plain := slices.Grow(p.plain, defaultPartBytes+squeeze.Slack)
	p.places, p.shapes = p.places[:0], p.shapes[:0]
	for some := range slices.Chunk(records, 32) {
		p.touched += touch(packets, some)
		for i := range some {
			r := &some[i]
			plain = append(plain, packets[r.start:r.start+r.Size]...)
			p.places, p.shapes = append(p.places, uint64(r.clusterOrPlace)), append(p.shapes, r.Record)
		}
	}
	p.plain = plain
}

// touch reads from each record, so that the processor waits for many cache
// misses at once and not for each in turn.
func touch(packets []byte, records []record) (sum byte) {
	for i := range records {
		r := &records[i]
		sum += packets[r.start] + packets[r.start+r.Size/2] + packets[r.start+r.Size-1]
	}
	return sum
}
