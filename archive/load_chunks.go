package archive

import (
	"cmp"
	"io"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
)

// These limit what a chunkLoader puts in one buffer: the bytes, because fresh memory
// costs more than a read, and the range of packets, because skipped ones take slots too.
const (
	chunkBufferBytes   = 256 << 10
	chunkBufferPackets = 1 << 14
)

// A chunkLoader loads the chunks of a plain capture that a plan names.
type chunkLoader struct {
	input   *randomReader
	sidecar string
	chunks  []index.Chunk
	// indexed is where the last whole record ends.
	indexed int64
	// end is what a scan of the capture would end with.
	end error
	// passed and packets bound the numbers that the next chunk may have.
	passed, packets uint64

	parser pcapio.Parser
	batch  pcapio.Batch
}

func newChunkLoader(in *pcapio.Input, chunks []index.Chunk, ix *Index) *chunkLoader {
	return &chunkLoader{input: newRandomReader(in), sidecar: ix.sidecar.Name(), chunks: chunks, indexed: ix.indexed, end: cmp.Or(ix.cut, io.EOF), packets: ix.Packets()}
}

func (c *chunkLoader) load(buf *recordBuffer) error {
	if len(c.chunks) == 0 {
		return c.end
	}
	if c.chunks[0].Length > maxSegmentBytes {
		return c.mismatch()
	}
	buf.plain = resize(buf.plain, max(chunkBufferBytes, int(c.chunks[0].Length)))
	buf.first, buf.partial = c.chunks[0].FirstPacket, true
	buf.packets, buf.interfaces = buf.packets[:0], buf.interfaces[:0]
	buf.blocks = buf.blocks[:0]
	buf.slots = buf.slots[:0]
	for room := buf.plain; len(c.chunks) > 0; c.chunks = c.chunks[1:] {
		chunk := c.chunks[0]
		if chunk.Length > uint64(len(room)) || chunk.FirstPacket-buf.first > chunkBufferPackets {
			break
		}
		if err := c.add(buf, chunk, room[:chunk.Length]); err != nil {
			return err
		}
		room = room[chunk.Length:]
	}
	return nil
}

func (c *chunkLoader) add(buf *recordBuffer, chunk index.Chunk, data []byte) error {
	if chunk.Offset > uint64(c.indexed) || chunk.FirstPacket < c.passed || chunk.FirstPacket > c.packets {
		return c.mismatch()
	}
	if err := c.input.readAt(data, int64(chunk.Offset)); err != nil {
		return err
	}
	c.batch.Release()
	parsed, _ := c.parser.ParseStored(data, &c.batch)
	packets := uint64(len(c.batch.Packets))
	if parsed < len(data) || packets != chunk.Part || packets > c.packets-chunk.FirstPacket {
		return c.mismatch()
	}
	buf.slots = append(buf.slots, make([]uint32, int(chunk.FirstPacket-buf.first)-len(buf.slots))...)
	for _, block := range c.batch.Blocks {
		block.Before += len(buf.slots)
		buf.blocks = append(buf.blocks, block)
	}
	for i := range c.batch.Packets {
		packet := &c.batch.Packets[i]
		if last := len(buf.interfaces) - 1; last < 0 || buf.interfaces[last] != packet.Interface {
			buf.interfaces = append(buf.interfaces, packet.Interface)
		}
		buf.packets = append(buf.packets, buf.stored(packet, uint32(len(buf.interfaces)-1), uint32(len(buf.slots))))
		buf.slots = append(buf.slots, uint32(len(buf.packets)))
	}
	c.passed = chunk.FirstPacket + packets
	buf.progress = int64(chunk.Offset + chunk.Length)
	return nil
}

func (c *chunkLoader) mismatch() error { return &StaleError{Sidecar: c.sidecar, Capture: c.input.name} }
