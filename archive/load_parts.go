package archive

import (
	"io"

	"github.com/capsplit/capsplit/index"
)

// A partLoader loads the parts of an archive that a plan names.
type partLoader struct {
	*unpacker
	chunks []index.Chunk
	// passed and packets bound the numbers that the next segment may have.
	passed, packets uint64
	wanted          []bool
}

const indexMismatch = "the index does not match the segments"

func (p *partLoader) load(buf *recordBuffer) error {
	if len(p.chunks) == 0 {
		return io.EOF
	}
	if p.chunks[0].Start != 0 {
		return p.loadByIndex(buf)
	}
	return p.loadByHead(buf)
}

// loadByIndex reads nothing but the parts.
func (p *partLoader) loadByIndex(buf *recordBuffer) error {
	first := p.chunks[0]
	size := uint64(p.input.size)
	r := segmentRead{
		offset: int64(min(first.Offset, size)), firstPacket: first.FirstPacket, packets: int(first.SpanPackets),
		hasBlocks: first.Blocks, partial: true, jobs: p.jobs[:0],
	}
	fits := first.FirstPacket >= p.passed && first.FirstPacket <= p.packets &&
		first.SpanPackets <= min(p.packets-first.FirstPacket, maxSegmentRecords)
	plainLeft := uint64(maxSegmentBytes)
	recordsLeft := uint64(maxSegmentRecords)
	for ; fits && len(p.chunks) > 0 && p.chunks[0].Offset == first.Offset; p.chunks = p.chunks[1:] {
		c := &p.chunks[0]
		inFile := c.Start <= size && c.Length <= min(size-c.Start, maxSegmentBytes)
		fits = inFile && c.PlainLength <= plainLeft && c.Records > 0 && c.Records <= recordsLeft
		plainLeft -= c.PlainLength
		recordsLeft -= c.Records
		r.end = int64(c.Start + c.Length)
		r.jobs = append(r.jobs, partJob{part: part{int(c.Length), int(c.PlainLength), int(c.Records), c.Checksum}, offset: int64(c.Start), checked: shortChecksum})
	}
	if !fits {
		return p.input.damage(r.offset, indexMismatch)
	}
	p.passed = first.FirstPacket + first.SpanPackets
	p.jobs = r.jobs
	return p.read(buf, &r)
}

// loadByHead is for an index of the first release, which has only the parts' numbers.
func (p *partLoader) loadByHead(buf *recordBuffer) error {
	offset := p.chunks[0].Offset
	at := int64(min(offset, uint64(p.input.size)))
	e, err := p.input.envelope(at)
	if err != nil {
		return err
	}
	h, ok := decodeHead(e)
	if !ok || h.offset != offset || h.before != p.state || h.firstPacket < p.passed ||
		h.firstPacket > p.packets || uint64(h.packets()) > p.packets-h.firstPacket {
		return p.input.damage(at, indexMismatch)
	}
	p.passed = h.firstPacket + uint64(h.packets())
	p.wanted = resize(p.wanted, len(h.parts))
	clear(p.wanted)
	for ; len(p.chunks) > 0 && p.chunks[0].Offset == offset; p.chunks = p.chunks[1:] {
		if p.chunks[0].Part >= uint64(len(h.parts)) {
			return p.input.damage(at, indexMismatch)
		}
		p.wanted[p.chunks[0].Part] = true
	}
	return p.unpack(buf, &h, at+e.size(), p.wanted)
}
