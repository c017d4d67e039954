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

// A chunker is the sink that builds a sidecar. It divides a plain capture into
// chunks, each of either packets or other blocks, and indexes them.
type chunker struct {
	sizes sizes
	out   *output
	index *index.Builder

	// span is being filled, and begins at the offset spanStart of the capture.
	span      index.Span
	spanStart uint64
	// offset and nextPacket are the position of the next record.
	offset, nextPacket uint64
	// uncounted has the packets of batch that are in the span but not yet in its Stats.
	uncounted []session.Mark
	batch     *session.Batch
}

func newChunker(out *output, o SidecarOptions) *chunker {
	o.sizes.segmentBytes = cmp.Or(o.sizes.segmentBytes, defaultSpanBytes)
	o.sizes.partBytes = cmp.Or(o.sizes.partBytes, defaultChunkBytes)
	out.write(appendHeader(nil, sidecarTag, ""))
	builder := index.NewBuilder(out, index.Options{NoSecondary: o.NoSecondaryIndex, RunPostings: o.sizes.runPostings, Threads: o.Threads})
	return &chunker{sizes: o.sizes, out: out, index: builder}
}

func (c *chunker) Write(batch *session.Batch) error {
	c.batch = batch
	inCaptureOrder(batch, c.index.Marks(batch), c.addBlock, func(marks []session.Mark) {
		c.uncounted = marks[:0]
		for i := range marks {
			packet := &batch.Packets[marks[i].Packet]
			layers := &batch.Layers[marks[i].Packet]
			c.extend(len(packet.Record), false).Part++
			c.nextPacket++
			c.uncounted = c.uncounted[:len(c.uncounted)+1]
			c.span.Post(marks[i].Number)
			if layers.Fragment != 0 {
				c.span.PostFragment()
			}
		}
		c.countPackets()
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
// In a sidecar, a chunk's Part is the number of its packets.
func (c *chunker) extend(size int, isBlock bool) *index.Chunk {
	if !c.fitsLastChunk(size, isBlock) {
		if c.offset-c.spanStart >= uint64(c.sizes.segmentBytes) {
			c.endSpan()
		}
		c.span.AddChunk(index.Chunk{Offset: c.offset, FirstPacket: c.nextPacket, Blocks: isBlock})
	}
	last := &c.span.Chunks[len(c.span.Chunks)-1]
	last.Length += uint64(size)
	c.offset += uint64(size)
	return last
}

func (c *chunker) fitsLastChunk(size int, isBlock bool) bool {
	if len(c.span.Chunks) == 0 {
		return false
	}
	last := &c.span.Chunks[len(c.span.Chunks)-1]
	return last.Blocks == isBlock && last.Length+uint64(size) <= uint64(c.sizes.partBytes)
}

func (c *chunker) countPackets() {
	c.span.Stats.Add(c.batch, c.uncounted)
	c.uncounted = c.uncounted[len(c.uncounted):]
}

func (c *chunker) endSpan() {
	if len(c.uncounted) > 0 {
		c.countPackets()
	}
	c.index.Commit(&c.span)
	c.spanStart = c.offset
}

func (*chunker) Flush() error { return nil }

func (c *chunker) Finish() error {
	c.endSpan()
	return nil
}
