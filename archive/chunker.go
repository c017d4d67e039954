package archive

import (
	"cmp"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// The sizes of a sidecar's chunks and spans. A reader does not depend on them.
const (
	defaultChunkBytes = 32 << 10
	defaultSpanBytes  = 2 << 20
)

// A chunker is the sink that cuts a plain capture into chunks, each of packets
// or of other blocks, and indexes them.
type chunker struct {
	sizes sizes
	out   *output
	index *index.Builder

	span               index.Span
	spanStart          uint64
	offset, nextPacket uint64
	// undigested has the last packets of the span, in the window that is being written.
	undigested []session.Mark
	window     *session.Batch
}

func newChunker(out *output, o SidecarOptions) *chunker {
	o.sizes.segmentBytes = cmp.Or(o.sizes.segmentBytes, defaultSpanBytes)
	o.sizes.partBytes = cmp.Or(o.sizes.partBytes, defaultChunkBytes)
	out.write(appendHeader(nil, sidecarTag, ""))
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings, Threads: o.Threads})
	return &chunker{sizes: o.sizes, out: out, index: builder}
}

func (c *chunker) Write(window *session.Batch) error {
	c.window = window
	inCaptureOrder(window, c.index.Marks(window), c.addBlock, func(marks []session.Mark) {
		c.undigested = marks[:0]
		for i := range marks {
			packet, layers := &window.Packets[marks[i].Packet], &window.Layers[marks[i].Packet]
			c.extend(len(packet.Record), false).Part++
			c.nextPacket, c.undigested = c.nextPacket+1, c.undigested[:len(c.undigested)+1]
			c.span.Post(marks[i].Number)
			if layers.Fragment != 0 {
				c.span.PostFragment()
			}
		}
		c.digest()
	})
	return c.out.flush()
}

func (c *chunker) addBlock(block *pcapio.Block) {
	if block.Type == pcapio.SectionBlock && c.offset > 0 {
		c.endSpan()
	}
	c.extend(len(block.Bytes), true)
	c.span.AddBlock(block, c.nextPacket > 0)
}

// extend adds a record to the last chunk or to a new one, and returns that chunk.
// A chunk's Part counts its packets.
func (c *chunker) extend(size int, blocks bool) *index.Chunk {
	chunks := c.span.Chunks
	if len(chunks) == 0 || blocks != chunks[len(chunks)-1].Blocks || chunks[len(chunks)-1].Length+uint64(size) > uint64(c.sizes.partBytes) {
		if c.offset-c.spanStart >= uint64(c.sizes.segmentBytes) {
			c.endSpan()
		}
		c.span.AddChunk(index.Chunk{Offset: c.offset, FirstPacket: c.nextPacket, Blocks: blocks})
	}
	last := &c.span.Chunks[len(c.span.Chunks)-1]
	last.Length += uint64(size)
	c.offset += uint64(size)
	return last
}

func (c *chunker) digest() {
	c.span.Digest.Add(c.window, c.undigested)
	c.undigested = c.undigested[len(c.undigested):]
}

func (c *chunker) endSpan() {
	if len(c.undigested) > 0 {
		c.digest()
	}
	c.index.Commit(&c.span)
	c.spanStart = c.offset
}

func (*chunker) Flush() error { return nil }

func (c *chunker) Finish() error {
	c.endSpan()
	return nil
}
