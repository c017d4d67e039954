package archive

import (
	"io"

	"github.com/capsplit/capsplit/index"
)

// A picker loads the parts of an archive that a plan names.
type picker struct {
	*unpacker
	chunks []index.Chunk
	// passed and packets bound the numbers that the next segment may have.
	passed, packets uint64
	wanted          []bool
}

const indexMismatch = "the index does not match the segments"

func (p *picker) load(l *load) error {
	if len(p.chunks) == 0 {
		return io.EOF
	}
	if p.chunks[0].Start != 0 {
		return p.loadByIndex(l)
	}
	return p.loadByHead(l)
}

// loadByIndex reads nothing but the parts.
func (p *picker) loadByIndex(l *load) error {
	first, size := p.chunks[0], uint64(p.storage.size)
	r := reading{
		offset: int64(min(first.Offset, size)), firstPacket: first.FirstPacket, packets: int(first.SpanPackets),
		hasBlocks: first.Blocks, partial: true, jobs: p.jobs[:0],
	}
	fits := first.FirstPacket >= p.passed && first.FirstPacket <= p.packets && first.SpanPackets <= min(p.packets-first.FirstPacket, maxSegmentRecords)
	plainLeft, recordsLeft := uint64(maxSegmentBytes), uint64(maxSegmentRecords)
	for ; fits && len(p.chunks) > 0 && p.chunks[0].Offset == first.Offset; p.chunks = p.chunks[1:] {
		c := &p.chunks[0]
		fits = c.Start <= size && c.Length <= min(size-c.Start, maxSegmentBytes) && c.PlainLength <= plainLeft && c.Records-1 < recordsLeft
		plainLeft, recordsLeft, r.end = plainLeft-c.PlainLength, recordsLeft-c.Records, int64(c.Start+c.Length)
		r.jobs = append(r.jobs, partJob{part: part{int(c.Length), int(c.PlainLength), int(c.Records), c.Checksum}, offset: int64(c.Start), checked: shortChecksum})
	}
	if !fits {
		return p.storage.damage(r.offset, indexMismatch)
	}
	p.passed, p.jobs = first.FirstPacket+first.SpanPackets, r.jobs
	return p.read(l, &r)
}

// loadByHead is for an index of the first release, which has only the parts' numbers.
func (p *picker) loadByHead(l *load) error {
	offset := p.chunks[0].Offset
	at := int64(min(offset, uint64(p.storage.size)))
	e, err := p.storage.envelope(at)
	if err != nil {
		return err
	}
	h, ok := decodeHead(e)
	if !ok || h.offset != offset || h.before != p.state || h.firstPacket < p.passed ||
		h.firstPacket > p.packets || uint64(h.packets()) > p.packets-h.firstPacket {
		return p.storage.damage(at, indexMismatch)
	}
	p.passed, p.wanted = h.firstPacket+uint64(h.packets()), resize(p.wanted, len(h.parts))
	clear(p.wanted)
	for ; len(p.chunks) > 0 && p.chunks[0].Offset == offset; p.chunks = p.chunks[1:] {
		if p.chunks[0].Part >= uint64(len(h.parts)) {
			return p.storage.damage(at, indexMismatch)
		}
		p.wanted[p.chunks[0].Part] = true
	}
	return p.unpack(l, &h, at+e.size(), p.wanted)
}
