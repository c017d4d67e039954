package pcapio

import (
	"context"
	"iter"
)

// A Source yields one capture, a batch at a time. The blocks and records of
// its batches, put together in order, are a valid pcap or pcapng file, or
// several that are joined end to end.
type Source interface {
	// Next replaces the contents of batch with the next part of the capture.
	// It fills the batch or returns an error, never both: io.EOF at a clean
	// end, a *CutError or *DamageError after the last whole packet before the
	// fault, or the context's error once all that was already read has been
	// handed out. ErrPaused, which only a context from WithPause brings about,
	// is no end. Calls may come from any goroutine, but one at a time.
	Next(ctx context.Context, batch *Batch) error

	// Close frees the source. Every batch must have been released. It fails if
	// what was handed out cannot be trusted, as when a mapped file shrank.
	Close() error
}

// A Batch is a consecutive part of a capture. The bytes of its packets and blocks are
// read-only, and valid until Release.
type Batch struct {
	Packets []Packet
	// Blocks is everything that is not a packet, in capture order. The first
	// block of a capture is its file header or section header.
	Blocks []Block

	// First is the number of Packets[0] in the capture, counted from 0. The
	// rest follow it, unless Numbers is not empty and lists them all.
	First   uint64
	Numbers []uint64
	// Skipped counts packets that an index ruled out without reading them.
	Skipped uint64
	// Progress is how many bytes of the input, as stored, have been consumed.
	Progress int64

	// OnRelease, if a source sets it, gives the batch's bytes back to it.
	OnRelease func()

	// inputs has what InputOf returns, without the zeros at its end.
	inputs  []uint32
	mapping *Mapping
}

// Number returns the position of Packets[i] in the capture, counted from 0.
func (b *Batch) Number(i int) uint64 {
	if len(b.Numbers) > 0 {
		return b.Numbers[i]
	}
	return b.First + uint64(i)
}

// Release gives the batch's bytes back and empties it for reuse. Batches may
// be released in any order and on any goroutine, also while Next runs.
func (b *Batch) Release() {
	if b.OnRelease != nil {
		b.OnRelease()
	}
	b.reset()
}

func (b *Batch) reset() {
	*b = Batch{Packets: b.Packets[:0], Blocks: b.Blocks[:0], Numbers: b.Numbers[:0], inputs: b.inputs[:0]}
}

// InputOf returns the position of the input that Packets[i] came from, among
// those that were merged. Without a merge it is 0.
func (b *Batch) InputOf(i int) int {
	if i < len(b.inputs) {
		return int(b.inputs[i])
	}
	return 0
}

// SetInput sets what InputOf returns.
func (b *Batch) SetInput(i, input int) {
	if i < len(b.inputs) {
		b.inputs[i] = uint32(input)
	} else if input != 0 {
		for len(b.inputs) < i {
			b.inputs = append(b.inputs, 0)
		}
		b.inputs = append(b.inputs, uint32(input))
	}
}

// Keep removes the packets for which keep, which is called in order, returns false.
// Blocks stay in their places. The caller must renumber the packets.
func (b *Batch) Keep(keep func(i int) bool) {
	kept, blocks := 0, b.Blocks
	for i := range b.Packets {
		for ; len(blocks) > 0 && blocks[0].Before <= i; blocks = blocks[1:] {
			blocks[0].Before = kept
		}
		if !keep(i) {
			continue
		}
		if kept < i {
			b.Packets[kept] = b.Packets[i]
			b.SetInput(kept, b.InputOf(i))
		}
		kept++
	}
	for i := range blocks {
		blocks[i].Before = kept
	}
	b.Packets, b.inputs = b.Packets[:kept], b.inputs[:min(kept, len(b.inputs))]
}

// Parts yields each block or packet of a batch in capture order, with nil for
// the other.
func (b *Batch) Parts() iter.Seq2[*Block, *Packet] {
	return func(yield func(*Block, *Packet) bool) {
		block, packet := 0, 0
		for more := true; more && (block < len(b.Blocks) || packet < len(b.Packets)); {
			if block < len(b.Blocks) && b.Blocks[block].Before <= packet {
				more = yield(&b.Blocks[block], nil)
				block++
			} else {
				more = yield(nil, &b.Packets[packet])
				packet++
			}
		}
	}
}

// A Builder fills a batch with copies, in memory that the batch owns.
type Builder struct {
	batch *Batch
	bytes []byte
}

// Begin empties a batch and starts to fill it. The batch must be released even if
// nothing is added.
func (b *Builder) Begin(batch *Batch) {
	buffer := newReadBuffer(defaultBatchBytes)
	batch.reset()
	b.batch = batch
	b.bytes = buffer.bytes[:0]
	batch.OnRelease = buffer.release
}

// Empty reports whether the batch has neither a packet nor a block.
func (b *Builder) Empty() bool { return len(b.bytes) == 0 }

// Full reports whether the batch has reached its target size. More may still be added.
func (b *Builder) Full() bool {
	return len(b.bytes) >= defaultBatchBytes || len(b.batch.Packets) >= maxBatchPackets
}

// SetInput says which input the packet that was added last came from.
func (b *Builder) SetInput(input int) { b.batch.SetInput(len(b.batch.Packets)-1, input) }

// endPacket adds the packet whose record was appended to b.bytes to give grown. If that
// append reallocated, earlier packets still point to the old memory, which stays valid.
func (b *Builder) endPacket(grown []byte, from *Interface) {
	b.batch.Packets = append(b.batch.Packets, Packet{grown[len(b.bytes):], from})
	b.bytes = grown
}

// endBlock is endPacket for a block.
func (b *Builder) endBlock(grown []byte, kind BlockType, section *Section, about *Interface) {
	b.batch.Blocks = append(b.batch.Blocks, Block{kind, len(b.batch.Packets), grown[len(b.bytes):], section, about})
	b.bytes = grown
}
