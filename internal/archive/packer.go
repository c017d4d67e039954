package archive

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/column"
	"github.com/capsplit/capsplit/internal/prefetch"
	"github.com/capsplit/capsplit/internal/squeeze"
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
	records, opaque := s.packetsOf(number)
	size := p.describe(s, records)
	content := func(dst []byte) []byte {
		if records == nil {
			return append(dst, s.blocks...)
		}
		return gather(dst, s.packets, records)
	}
	// Less its index, the place of a packet that stays in line equals the last.
	for i := range p.places {
		p.places[i] -= uint64(i)
	}
	p.order = p.columns.Append(p.order[:0], column.Delta, p.places)
	stored := appendEnvelope(s.reserve(envelopeBytes+len(p.order)+squeeze.Bound(size)), placesTag, p.order)
	if p.raw {
		stored = squeeze.AppendRaw(stored, content)
	} else {
		p.plain = content(slices.Grow(shrink(p.plain), max(size, defaultPartBytes)+squeeze.Slack))
		stored = p.frames.Append(stored, p.plain, p.shapes, opaque)
	}
	s.stored[number] = stored
	s.head.parts[number] = part{len(stored), size, len(p.places), xxhash.Sum64(stored)}
}

// describe sets places and shapes for some records, or if there are none for the
// segment's blocks, and returns their size.
func (p *packer) describe(s *segment, records []record) (size int) {
	if records == nil {
		p.places = append(p.places[:0], s.blockPlaces...)
		p.shapes = append(p.shapes[:0], squeeze.Record{Size: uint32(len(s.blocks))})
		return len(s.blocks)
	}
	p.places, p.shapes = resize(p.places, len(records)), resize(p.shapes, len(records))
	for i := range records {
		p.places[i], p.shapes[i] = uint64(records[i].clusterOrPlace), records[i].Record
		size += int(records[i].Size)
	}
	return size
}

// gather appends records end to end. It asks for each a little ahead, so that
// the processor waits for many cache misses at once and not for each in turn.
func gather(dst, packets []byte, records []record) []byte {
	const ahead, firstBytes = 8, 256
	for i := range records {
		if i+ahead < len(records) {
			soon := &records[i+ahead]
			prefetch.Bytes(packets[soon.start:][:min(soon.Size, firstBytes)])
		}
		dst = append(dst, packets[records[i].start:][:records[i].Size]...)
	}
	return dst
}
