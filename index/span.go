package index

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// A Chunk is the smallest part of a capture that can be read by itself. The index only
// stores these numbers. docs/developers/format.md says what each means in an archive and in
// a sidecar.
type Chunk struct {
	Offset, Length uint64
	Part           uint64
	// FirstPacket is the number of a packet in the capture, counted from 0.
	FirstPacket uint64

	// The rest is zero in an index of the first release.
	Start, PlainLength, Records, Checksum, SpanPackets uint64
	// Blocks says that it holds blocks and no packets.
	Blocks bool
}

// A Span is a stretch of consecutive records of one section, of some MiB, on its
// way into an index. Builder.Commit empties it. The zero Span is empty.
type Span struct {
	// Stats counts its packets.
	Stats PacketStats
	// Chunks grows by AddChunk. Its owner may change the numbers until Commit.
	Chunks []Chunk

	blocks     []pcapio.Block
	lateBlocks bool
	postings   []posting
	// recent drops most repeats of a posting, by its list.
	recent [512]posting
}

type posting struct {
	list uint64
	// chunks is 1 + the chunk's index in the span, so that no posting is the zero value.
	chunks int
}

// AddBlock takes the next block. It is late if the capture has had a packet.
func (s *Span) AddBlock(block *pcapio.Block, late bool) {
	s.lateBlocks = s.lateBlocks || late && block.Type != pcapio.StatisticsBlock
	switch block.Type {
	case pcapio.SectionBlock, pcapio.InterfaceBlock, pcapio.StatisticsBlock:
		kept := *block
		kept.Bytes = slices.Clone(block.Bytes)
		s.blocks = append(s.blocks, kept)
	}
}

// AddChunk begins a chunk.
func (s *Span) AddChunk(chunk Chunk) {
	s.Chunks = append(s.Chunks, chunk)
	if chunk.Blocks {
		s.post(blockList)
	}
}

// Post notes that the last chunk holds a packet of a session.
func (s *Span) Post(session uint32) { s.post(sessionLists + uint64(session)) }

// PostFragment notes that the last chunk holds a fragment.
func (s *Span) PostFragment() { s.post(fragmentList) }

func (s *Span) post(list uint64) {
	next := posting{list, len(s.Chunks)}
	recent := &s.recent[list%uint64(len(s.recent))]
	if *recent != next {
		*recent = next
		s.postings = append(s.postings, next)
	}
}

func (s *Span) reset() {
	s.Stats.empty()
	clear(s.recent[:])
	s.Chunks = s.Chunks[:0]
	s.blocks = nil
	s.lateBlocks = false
	s.postings = s.postings[:0]
}
