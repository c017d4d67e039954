package intake

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/pcapio"
)

// A blockMark identifies the first pcapng blocks of a capture, other than packets, by their count and hash.
type blockMark struct {
	count, digest uint64
	// packets is how many come before the last of them.
	packets uint64
}

// next returns the mark that has one more block.
func (m blockMark) next(block *pcapio.Block, packets uint64) blockMark {
	return blockMark{m.count + 1, m.digest*31 + xxhash.Sum64(block.Bytes), packets}
}

// isTakenOf reports whether exactly these blocks of a file are taken.
func (m blockMark) isTakenOf(f *store.File) bool {
	return m.count == f.Blocks && m.digest == f.BlockDigest
}

// noteIn notes in a file's state that these blocks are taken.
func (m blockMark) noteIn(f *store.File) { f.Blocks, f.BlockDigest = m.count, m.digest }

// blockMarks follow a reading of a capture. A copy stays valid while the reading goes on.
type blockMarks struct {
	last blockMark
	// sampled are earlier marks. A capture may have a block for each packet, so only the
	// first thousand are all kept. After a kill, the blocks since the last one are stored again.
	sampled []blockMark
}

func (m *blockMarks) add(block *pcapio.Block, packets uint64) {
	const step = 1 << 10
	m.last = m.last.next(block, packets)
	if m.last.count < step || m.last.count%step == 0 {
		m.sampled = append(m.sampled, m.last)
	}
}

// before returns the last mark that comes before a packet, which counts from 1.
func (m *blockMarks) before(number uint64) blockMark {
	for _, mark := range slices.Backward(m.sampled) {
		if mark.packets < number {
			return mark
		}
	}
	return blockMark{}
}
