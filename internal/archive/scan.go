package archive

import (
	"cmp"
	"io"

	"github.com/capsplit/capsplit/internal/index"
)

// A scanner loads every segment in turn, from a file or a stream. It checks
// each byte on its way, and needs no index.
type scanner struct {
	*unpacker
	offset int64
	// seen is what the tail would say if it came now, but for the index's root.
	seen   tail
	origin *originSeen
}

func (s *scanner) load(l *load) error {
	for {
		at := s.offset
		e, err := s.storage.envelope(at)
		if err != nil {
			return err
		}
		s.offset += e.size()
		switch e.tag {
		case segmentTag:
			return s.loadSegment(l, e, at)
		case originTag:
			s.origin.add(e)
		case tailTag:
			return s.end(e, at)
		case placesTag, archiveTag:
			return s.storage.damage(at, outOfPlace)
		}
	}
}

const outOfPlace = "a frame of the archive is out of place"

func (s *scanner) loadSegment(l *load, e envelope, at int64) error {
	h, ok := decodeHead(e)
	if s.seen.segments == 0 {
		s.seen.identity = h.identity
	}
	if !ok || h.offset != uint64(at) || h.identity != s.seen.identity ||
		h.number != s.seen.segments || h.firstPacket != s.seen.packets || h.before != s.state {
		return s.storage.damage(at, outOfPlace)
	}
	if err := s.unpack(l, &h, s.offset, nil); err != nil {
		return err
	}
	s.offset += int64(h.storedBytes())
	s.seen.segments++
	s.seen.packets += uint64(len(l.slots))
	return nil
}

func (s *scanner) end(e envelope, at int64) error {
	t, ok := decodeTail(e)
	if s.seen.offset, s.seen.root = uint64(at), t.root; !ok || t != s.seen {
		return s.storage.damage(at, outOfPlace)
	}
	if more, err := s.storage.hold(s.offset, 1); err != nil || more > 0 {
		return cmp.Or(err, s.storage.damage(s.offset, "other data follows the end of the archive"))
	}
	return io.EOF
}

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
