package archive

import (
	"cmp"
	"io"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
)

// A load of an excerpter is kept small, because fresh memory costs more than a
// read does, and its gaps short, because each packet in them takes a slot.
const (
	excerptBytes   = 256 << 10
	excerptPackets = 1 << 14
)

// An excerpter loads the chunks of a plain capture that a plan names.
type excerpter struct {
	storage *storage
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

func newExcerpter(in *pcapio.Input, chunks []index.Chunk, ix *Index) *excerpter {
	return &excerpter{storage: newStorage(in), sidecar: ix.sidecar.Name(), chunks: chunks, indexed: ix.indexed, end: cmp.Or(ix.cut, io.EOF), packets: ix.Packets()}
}

func (e *excerpter) load(l *load) error {
	if len(e.chunks) == 0 {
		return e.end
	}
	if e.chunks[0].Length > maxSegmentBytes {
		return e.mismatch()
	}
	l.plain = resize(l.plain, max(excerptBytes, int(e.chunks[0].Length)))
	l.first, l.partial = e.chunks[0].FirstPacket, true
	l.packets, l.blocks, l.slots = l.packets[:0], l.blocks[:0], l.slots[:0]
	for room := l.plain; len(e.chunks) > 0; e.chunks = e.chunks[1:] {
		chunk := e.chunks[0]
		if chunk.Length > uint64(len(room)) || chunk.FirstPacket-l.first > excerptPackets {
			break
		}
		if err := e.add(l, chunk, room[:chunk.Length]); err != nil {
			return err
		}
		room = room[chunk.Length:]
	}
	return nil
}

func (e *excerpter) add(l *load, chunk index.Chunk, data []byte) error {
	if chunk.Offset > uint64(e.indexed) || chunk.FirstPacket < e.passed || chunk.FirstPacket > e.packets {
		return e.mismatch()
	}
	if err := e.storage.readAt(data, int64(chunk.Offset)); err != nil {
		return err
	}
	e.batch.Release()
	parsed, _ := e.parser.ParseStored(data, &e.batch)
	packets := uint64(len(e.batch.Packets))
	if parsed < len(data) || packets != chunk.Part || packets > e.packets-chunk.FirstPacket {
		return e.mismatch()
	}
	l.slots = append(l.slots, make([]uint32, int(chunk.FirstPacket-l.first)-len(l.slots))...)
	for _, block := range e.batch.Blocks {
		block.Before += len(l.slots)
		l.blocks = append(l.blocks, block)
	}
	for _, packet := range e.batch.Packets {
		l.packets = append(l.packets, packet)
		l.slots = append(l.slots, uint32(len(l.packets)))
	}
	e.passed, l.progress = chunk.FirstPacket+packets, int64(chunk.Offset+chunk.Length)
	return nil
}

func (e *excerpter) mismatch() error { return &StaleError{Sidecar: e.sidecar, Capture: e.storage.name} }
