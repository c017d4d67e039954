package index

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// A Store keeps the pages of an index, each at a higher offset than the last.
// The page is valid only until AppendPage returns. If a write fails, it is for
// the store to tell its owner.
type Store = index.Store

// Options describe an index to be built.
type Options struct {
	// NoSecondary leaves out the indexes of addresses, ports, protocols and
	// Community IDs. A query then reads the whole session table.
	NoSecondary bool
	// RunPostings is how many postings are sorted at once. 0 means the default,
	// which takes 16 MiB.
	RunPostings int
}

// A Builder makes an index of the packets that are added to it, from a split of
// any group. If another tunnel depth, a selection or a step has made their
// sessions differ from those of a plain split, Open refuses the index. Pages go
// to the store as they fill, so that only the session table grows in memory.
//
// AddBlock and AddPacket are for one goroutine. Commit may run on another.
type Builder struct {
	_      [0]func() // not comparable
	manual *index.ManualBuilder
}

// NewBuilder starts an index.
func NewBuilder(store Store, o Options) *Builder {
	return &Builder{manual: index.NewManualBuilder(store, index.Options{NoSecondary: o.NoSecondary, RunPostings: o.RunPostings})}
}

// AddBlock takes the next block of the capture.
func (b *Builder) AddBlock(block *pcapio.Block) { b.manual.AddBlock(block) }

// Expect says which packets come next. It is only a hint, and is not used.
func (*Builder) Expect([]bucket.Entry) {}

// A Note is what a Builder has learnt of a packet.
type Note struct {
	// Member is the number of its session among those of the span, from 0.
	Member   uint32
	ToClient bool
	// Seconds is its time.
	Seconds int64
}

// AddPacket takes the next packet of the capture into a span.
func (b *Builder) AddPacket(span *Span, window *bucket.Window, entry *bucket.Entry) Note {
	mark := b.manual.AddPacket(&span.span, window, entry)
	member, known := span.members[mark.Number]
	if !known {
		if span.members == nil {
			span.members = map[uint32]uint32{}
		}
		member = uint32(len(span.sessions))
		span.members[mark.Number], span.sessions = member, append(span.sessions, mark.Number)
	}
	return Note{member, mark.FromServer, mark.Seconds}
}

// Commit adds the next span to the index, and empties it.
func (b *Builder) Commit(span *Span) {
	for i, c := range span.chunks {
		stored := &span.span.Chunks[i]
		stored.Offset, stored.Length, stored.Part, stored.FirstPacket = c.Offset, c.Length, c.Part, c.FirstPacket
	}
	b.manual.Commit(&span.span)
	clear(span.members)
	span.chunks, span.sessions = span.chunks[:0], span.sessions[:0]
}

// Finish stores the rest of the index, once every span is committed.
func (b *Builder) Finish() Root { return b.manual.Finish() }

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
	span   index.Span
	chunks []Chunk
	// sessions has the ID of each member, and members the reverse.
	sessions []uint32
	members  map[uint32]uint32
}

// AddChunk begins a chunk, which holds either packets or other blocks. Its
// owner sets the numbers before Commit, through Chunks.
func (s *Span) AddChunk(blocks bool) {
	s.chunks = append(s.chunks, Chunk{})
	s.span.AddChunk(index.Chunk{Blocks: blocks})
}

// Chunks returns the chunks so far. The slice is valid until AddChunk or Commit.
func (s *Span) Chunks() []Chunk { return s.chunks }

// Place notes that the last chunk holds a packet of a member, and whether that
// packet is a fragment.
func (s *Span) Place(member uint32, fragment bool) {
	if s.span.Post(s.sessions[member]); fragment {
		s.span.PostFragment()
	}
}
