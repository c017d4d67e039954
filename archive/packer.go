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
}

// pack fills in one part of a segment that has been clustered.
func (p *packer) pack(s *segment, number int) {
	plain, places, opaque := s.blocks, s.blockPlaces, false
	if !s.head.holdsBlocks(number) {
		var records []uint32
		records, opaque = s.packetsOf(number)
		p.gather(s, records)
		plain, places = p.plain, p.places
	}
	p.order = p.columns.Append(p.order[:0], column.Delta, places)
	stored := slices.Grow(s.stored[number], envelopeBytes+len(p.order)+squeeze.Bound(len(plain)))
	stored = appendEnvelope(stored, orderTag, p.order)
	switch {
	case p.raw:
		stored = squeeze.AppendRaw(stored, plain)
	case opaque:
		stored = p.frames.AppendHeaders(stored, plain, p.shapes)
	default:
		stored = p.frames.Append(stored, plain)
	}
	s.stored[number] = stored
	s.head.parts[number] = part{len(stored), len(plain), len(places), xxhash.Sum64(stored)}
	p.plain = shrink(p.plain)
}

// gather puts records end to end.
func (p *packer) gather(s *segment, numbers []uint32) {
	p.plain = slices.Grow(p.plain, defaultPartBytes+squeeze.Slack)
	p.places, p.shapes = resize(p.places, len(numbers)), resize(p.shapes, len(numbers))
	for i, number := range numbers {
		r := &s.records[number]
		p.plain = append(p.plain, s.packets[r.start:r.start+r.size]...)
		p.places[i], p.shapes[i] = uint64(number), squeeze.Record{Size: r.size, Headers: r.headers, Backward: r.backward}
	}
}
