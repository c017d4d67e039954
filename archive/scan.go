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

func (s *scanner) load(l *load) error {
	err := s.next(l)
	if s.live != nil {
		return s.live.follow(l, err)
	}
	return err
}

func (s *scanner) next(l *load) error {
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
	s.seen.offset, s.seen.root = uint64(at), t.root
	if !ok || t != s.seen {
		return s.storage.damage(at, outOfPlace)
	}
	if more, err := s.storage.hold(s.offset, 1); err != nil || more > 0 {
		return cmp.Or(err, s.storage.damage(s.offset, "other data follows the end of the archive"))
	}
	return io.EOF
}
