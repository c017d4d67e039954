package index

import (
	"github.com/capsplit/capsplit/internal/table"
)

// A Chunk is the least that can be read of a capture. An index stores these
// numbers for its owner, and gives them no meaning.
type Chunk struct {
	Offset, Length uint64
	Part           uint64
	// FirstPacket is the number of a packet in the capture, counted from 0.
	FirstPacket uint64
}

// A Span is a stretch of consecutive packets, of some MiB, on its way into an
// index. Builder.AddPacket fills it, its owner says which sessions went into
// which chunks, and Builder.Commit empties it again. The zero Span is empty.
type Span struct {
	packets          uint64
	earliest, latest int64
	flags            uint64

	members []member
	outer   map[outerKey]struct{}
	// outerList holds the keys of outer, in an order that is the same in each run.
	outerList []outerKey

	chunks   []Chunk
	postings []posting
	// fragmentsPosted is how many chunks there were when one was last posted
	// under fragmentList.
	fragmentsPosted int
}

// member is a session that has packets in the span.
type member struct {
	session table.ID
	// posted is how many chunks there were when it was last placed.
	posted uint32
}

// outerKey is an end, or the protocol, of a tunnel that a session went through.
type outerKey struct {
	key     uint64
	session table.ID
}

type posting struct {
	list  uint64
	chunk int
}

// AddChunk begins a chunk, which holds either packets or other blocks. Its
// owner sets the numbers before Commit, through Chunks.
func (s *Span) AddChunk(blocks bool) {
	s.chunks = append(s.chunks, Chunk{})
	if blocks {
		s.post(blockList)
	}
}

// Chunks returns the chunks so far. The slice is valid until AddChunk or Commit.
func (s *Span) Chunks() []Chunk { return s.chunks }

// Place notes that the last chunk holds a packet of a member, and whether that
// packet is a fragment.
func (s *Span) Place(number uint32, fragment bool) {
	if m := &s.members[number]; int(m.posted) != len(s.chunks) {
		m.posted = uint32(len(s.chunks))
		s.post(sessionLists + uint64(m.session))
	}
	if fragment && s.fragmentsPosted != len(s.chunks) {
		s.fragmentsPosted = len(s.chunks)
		s.post(fragmentList)
	}
}

func (s *Span) post(list uint64) {
	s.postings = append(s.postings, posting{list, len(s.chunks) - 1})
}

// enrol returns a session's number among the members. The tally's own note of
// it may be left from an earlier span, so it is checked.
func (s *Span) enrol(id table.ID, t *tally) uint32 {
	if int(t.member) >= len(s.members) || s.members[t.member].session != id {
		t.member = uint32(len(s.members))
		s.members = append(s.members, member{session: id})
	}
	return t.member
}

func (s *Span) addOuter(key outerKey) {
	if _, known := s.outer[key]; known {
		return
	}
	if s.outer == nil {
		s.outer = make(map[outerKey]struct{})
	}
	s.outer[key] = struct{}{}
	s.outerList = append(s.outerList, key)
}

func (s *Span) reset() {
	clear(s.outer)
	*s = Span{
		members: s.members[:0], outer: s.outer, outerList: s.outerList[:0],
		chunks: s.chunks[:0], postings: s.postings[:0],
	}
}
