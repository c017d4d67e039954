package archive

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// A Loss is a stretch of a damaged archive that could not be read. Blocks other than
// packets, such as secrets, are lost with it too.
type Loss struct {
	Offset, Length int64
	// FirstPacket counts from 0 in the capture that was stored. Packets is 0 if
	// only the header or pages of the index are lost.
	FirstPacket, Packets uint64
	// Unbounded says that the archive's end is missing, so that nobody can tell
	// how many more packets than Packets there were.
	Unbounded bool
	// Surplus says that data follows the archive's tail, from Offset on. It was not read.
	Surplus bool
}

// A Salvager is a pcapio.Source of all intact segments of an archive, wherever
// the damage is. Its packets are numbered without gaps.
type Salvager struct {
	pcapio.Source
	// Group is the archive's default group, if its header is intact.
	Group string

	loader *salvageLoader
}

// Salvage opens an archive that may be damaged or unfinished. It owns the
// input, and closes it on failure too. If no segment is intact, the source ends
// with an error.
func Salvage(ctx context.Context, in *pcapio.Input) (*Salvager, error) {
	hasSignature, _ := Is(ctx, in)
	src, h, err := openHeader(ctx, in)
	if err != nil && !isDamage(err) {
		in.Close()
		return nil, err
	}
	s := &salvageLoader{unpacker: newUnpacker(src, 0), offset: h.size, goodUpTo: h.size, errEmpty: notArchive(in)}
	if hasSignature {
		s.errEmpty = src.damage(h.size, "not one segment is intact, so there is nothing to recover")
	}
	return &Salvager{Source: newSource(in, s, Query{}), Group: h.group, loader: s}, nil
}

// Losses says what is missing. Call it once the source has given io.EOF.
func (s *Salvager) Losses() []Loss { return s.loader.losses }

// Origin returns that of the archive, with FromDamaged if packets may be lost.
// Call it once the source has given io.EOF.
func (s *Salvager) Origin() Origin {
	origin := s.loader.origin.get()
	if slices.ContainsFunc(s.Losses(), func(l Loss) bool { return l.Packets > 0 || l.Unbounded }) {
		origin |= FromDamaged
	}
	return origin
}

// A salvageLoader loads every intact segment that it can find.
type salvageLoader struct {
	*unpacker
	offset int64
	// errEmpty is the error to end with. It is nil once a segment has been loaded.
	errEmpty error

	// identity is the archive's, once it is identified.
	identity   uint64
	identified bool
	// next is the lowest number that a segment may still have.
	next uint64
	// Everything before the byte goodUpTo and the packet accounted is loaded or in losses.
	goodUpTo  int64
	accounted uint64
	// known is how many packets the heads have told of, and saved how many were loaded.
	known, saved uint64
	losses       []Loss
	origin       originSeen
}

func (s *salvageLoader) load(buf *recordBuffer) error {
	for {
		at := s.offset
		e, err := s.input.envelope(at)
		if isDamage(err) {
			found, err := s.skipDamage()
			if err != nil {
				return err
			}
			if !found {
				return s.end(s.offset, s.known, true)
			}
			continue
		}
		if err != nil {
			return err
		}
		s.offset += e.size()
		if e.tag == originTag && at == s.goodUpTo {
			s.origin.add(e)
		}
		if t, ok := decodeTail(e); ok && s.belongs(t.identity, t.offset, at) {
			return s.end(at, t.packets, false)
		}
		if h, ok := decodeHead(e); ok && s.belongs(h.identity, h.offset, at) && h.number >= s.next {
			if err := s.loadSegment(buf, &h, at); !isDamage(err) {
				return err
			}
		} else if at == s.goodUpTo && e.tag != segmentTag && e.tag != placesTag {
			s.goodUpTo = s.offset
		}
	}
}

// belongs tells this archive's envelopes from those of an archive that appears in
// captured payloads. The first envelope that is at its stated offset gives the identity.
func (s *salvageLoader) belongs(identity, offset uint64, at int64) bool {
	if !s.identified && offset == uint64(at) {
		s.identity, s.identified = identity, true
	}
	return s.identified && identity == s.identity
}

// skipDamage moves to the next magic number, or else to the end.
func (s *salvageLoader) skipDamage() (found bool, err error) {
	for step := 4 << 10; ; step = min(2*step, 1<<20) {
		data, err := s.input.peek(s.offset, step)
		if err != nil || len(data) <= len(magic) {
			s.offset += int64(len(data))
			return false, err
		}
		if i := bytes.Index(data[1:], []byte(magic)); i >= 0 {
			s.offset += int64(1 + i)
			return true, nil
		}
		s.offset += int64(len(data) - len(magic))
	}
}

func (s *salvageLoader) loadSegment(buf *recordBuffer, h *segmentHead, at int64) error {
	s.known = max(s.known, h.firstPacket+uint64(h.packets()))
	parser, state := s.parser, s.state
	missed, ok := s.catchUp(h)
	err := s.input.damage(at, "the interfaces of a segment are lost")
	if ok {
		err = s.unpack(buf, h, s.offset, nil)
	}
	if err != nil {
		s.parser, s.state = parser, state
		return err
	}
	if len(buf.blocks) == 0 || buf.blocks[0].Type != pcapio.SectionBlock {
		buf.blocks = slices.Insert(buf.blocks, 0, missed...)
	}
	s.lose(at, h.firstPacket, false)
	s.offset += int64(h.storedBytes())
	s.next = h.number + 1
	s.goodUpTo = s.offset
	s.accounted = h.firstPacket + uint64(len(buf.slots))
	buf.first = s.saved
	s.saved += uint64(len(buf.slots))
	s.errEmpty = nil
	return nil
}

// catchUp takes from a head's context the section header and the interfaces that
// were lost with earlier segments. It reports whether the segment can be read.
func (s *salvageLoader) catchUp(h *segmentHead) (missed []pcapio.Block, ok bool) {
	if h.before == s.state {
		return nil, true
	}
	if h.before.sections != s.state.sections {
		s.parser = pcapio.Parser{}
		s.state = position{}
	}
	sameSection := s.state.sections > 0
	had := s.state.interfaces
	// Without a context, a parser that knows nothing accepts only a new section.
	s.state = h.before
	if len(h.context) == 0 {
		s.parser = pcapio.Parser{}
		return nil, true
	}
	var all, fresh pcapio.Batch
	if n, _ := new(pcapio.Parser).ParseStored(h.context, &all); n < len(h.context) || len(all.Packets) > 0 {
		return nil, false
	}
	for i, block := range all.Blocks {
		if !sameSection || uint64(i) > had {
			if _, err := s.parser.ParseStored(block.Bytes, &fresh); err != nil {
				return nil, false
			}
		}
	}
	return fresh.Blocks, true
}

// lose records the loss, if any, between the last good bytes and an offset. The archive
// had this many packets before that offset.
func (s *salvageLoader) lose(offset int64, packets uint64, unbounded bool) {
	if lost := packets - min(s.accounted, packets); offset > s.goodUpTo || lost > 0 || unbounded {
		s.losses = append(s.losses, Loss{Offset: s.goodUpTo, Length: offset - s.goodUpTo, FirstPacket: s.accounted, Packets: lost, Unbounded: unbounded})
	}
}

func (s *salvageLoader) end(offset int64, packets uint64, unbounded bool) error {
	s.lose(offset, packets, unbounded)
	more, err := s.input.hold(s.offset, 1)
	if err != nil {
		return err
	}
	if more > 0 {
		s.losses = append(s.losses, Loss{Offset: s.offset, Surplus: true})
	}
	if s.errEmpty != nil {
		return s.errEmpty
	}
	return io.EOF
}
