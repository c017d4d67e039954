package archive

import (
	"cmp"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/session"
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
}

func newChunker(out *output, o SidecarOptions) *chunker {
	o.sizes.segmentBytes = cmp.Or(o.sizes.segmentBytes, defaultSpanBytes)
	o.sizes.partBytes = cmp.Or(o.sizes.partBytes, defaultChunkBytes)
	out.write(appendHeader(nil, sidecarTag, ""))
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings, Threads: o.Threads})
	return &chunker{sizes: o.sizes, out: out, index: builder}
}

func (c *chunker) Write(window *bucket.Window) error {
	inCaptureOrder(window, c.index.Marks(window), c.addBlock, func(marks []session.Mark) {
		for i := range marks {
			packet, layers := &window.Packets[marks[i].Packet], &window.Layers[marks[i].Packet]
			c.extend(len(packet.Record), false).Part++
			c.nextPacket++
			c.span.Digest.Add(packet, layers, marks[i].Number)
			if c.span.Post(marks[i].Number); layers.Fragment != 0 {
				c.span.PostFragment()
			}
		}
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

func (c *chunker) endSpan() {
	c.index.Commit(&c.span)
	c.spanStart = c.offset
}

func (*chunker) Flush() error { return nil }

func (c *chunker) Finish() error {
	c.endSpan()
	return nil
}
