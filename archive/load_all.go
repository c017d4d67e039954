package archive

import (
	"cmp"
	"io"
)

// A scanner loads every segment in turn, from a file or a stream. It checks
// each byte on its way, and needs no index.
type scanner struct {
	*unpacker
	offset int64
	// seen is what the tail would say if it came now, but for the index's root.
	seen   tail
	origin *originSeen
	// live is set for an archive that a run was still writing when it was opened.
	live *liveEnd
}

func (s *scanner) load(buf *recordBuffer) error {
	err := s.next(buf)
	if s.live != nil {
		return s.live.follow(buf, err)
	}
	return err
}

func (s *scanner) next(buf *recordBuffer) error {
	for {
		at := s.offset
		e, err := s.input.envelope(at)
		if err != nil {
			return err
		}
		s.offset += e.size()
		switch e.tag {
		case segmentTag:
			return s.loadSegment(buf, e, at)
		case originTag:
			s.origin.add(e)
		case tailTag:
			return s.end(e, at)
		case placesTag, archiveTag:
			return s.input.damage(at, outOfPlace)
		}
	}
}

const outOfPlace = "a frame of the archive is out of place"

func (s *scanner) loadSegment(buf *recordBuffer, e envelope, at int64) error {
	h, ok := decodeHead(e)
	if s.seen.segments == 0 {
		s.seen.identity = h.identity
	}
	if !ok || h.offset != uint64(at) || h.identity != s.seen.identity ||
		h.number != s.seen.segments || h.firstPacket != s.seen.packets || h.before != s.state {
		return s.input.damage(at, outOfPlace)
	}
	if err := s.unpack(buf, &h, s.offset, nil); err != nil {
		return err
	}
	s.offset += int64(h.storedBytes())
	s.seen.segments++
	s.seen.packets += uint64(len(buf.slots))
	return nil
}

func (s *scanner) end(e envelope, at int64) error {
	t, ok := decodeTail(e)
	s.seen.offset = uint64(at)
	s.seen.root = t.root
	if !ok || t != s.seen {
		return s.input.damage(at, outOfPlace)
	}
	if more, err := s.input.hold(s.offset, 1); err != nil || more > 0 {
		return cmp.Or(err, s.input.damage(s.offset, "other data follows the end of the archive"))
	}
	return io.EOF
}
