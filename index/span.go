package index

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
)

// A Chunk is the least that can be read of a capture. An index stores these
// numbers for its owner, and gives them no meaning.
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
	// Digest takes its packets.
	Digest Digest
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
	// chunks is how many there were, so the last of them is meant.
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
	if p, recent := (posting{list, len(s.Chunks)}), &s.recent[list%uint64(len(s.recent))]; *recent != p {
		*recent, s.postings = p, append(s.postings, p)
	}
}

func (s *Span) reset() {
	s.Digest.empty()
	clear(s.recent[:])
	s.Chunks, s.blocks, s.lateBlocks, s.postings = s.Chunks[:0], nil, false, s.postings[:0]
}
