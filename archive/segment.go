package archive

import (
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/zstdenc"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// A segment is a stretch of a capture on its way into an archive. It is filled,
// clustered, packed and written in turn, and then used again.
type segment struct {
	head head
	span index.Span

	// packets and packetBytes count what the pieces have.
	packets, packetBytes int
	pieces               []*piece
	describing           sync.WaitGroup
	// The packets' bytes are in windows that are held, or else in copies.
	holds  []split.Hold
	copies []byte

	blocks []byte
	// blockPlaces says how many of the segment's packets are ahead of each block.
	blockPlaces []uint64

	clustering clustering
	goal       zstdenc.Goal
	bales      []bale
	// output has most of the bales' stored bytes.
	output   []byte
	reserved atomic.Int64
}

// A piece is consecutive packets of a segment, which one goroutine describes.
type piece struct {
	records []record
	digest  index.Digest
	// busy says that it may have gone to another goroutine, so that no more may be added.
	busy bool
}

// A record is a packet of a segment.
type record struct {
	data *byte
	size uint32
	// headers and kind are those of a zstdenc.Record.
	headers uint16
	kind    uint8
	flags   recordFlags
	session uint32
	// key is the low bits of the packet's seconds, then its cluster, and last its place.
	key uint32
}

type recordFlags uint8

const (
	isFragment recordFlags = 1 << iota
	isICMPError
)

func (r *record) bytes() []byte   { return unsafe.Slice(r.data, r.size) }
func (r *record) payload() []byte { return r.bytes()[r.headers:] }

func newSegment(memory *offHeap, sizes sizes) *segment {
	return &segment{
		copies: memory.carve(sizes.segmentBytes),
		output: memory.carve(sizes.segmentBytes + sizes.segmentBytes/8),
	}
}

// reserve returns room for stored frames. Calls may be concurrent.
func (s *segment) reserve(size int) []byte {
	if end := int(s.reserved.Add(int64(size))); end <= cap(s.output) {
		return s.output[end-size : end-size : end]
	}
	return make([]byte, 0, size)
}

func (s *segment) bytes() int { return s.packetBytes + len(s.blocks) }
func (s *segment) count() int { return s.packets + len(s.blockPlaces) }

func (s *segment) addBlock(block *pcapio.Block, late bool) {
	s.blocks = append(s.blocks, block.Bytes...)
	s.blockPlaces = append(s.blockPlaces, uint64(s.packets))
	s.span.AddBlock(block, late)
}

// pieceFor returns the piece for some more packets.
func (s *segment) pieceFor(busy bool) *piece {
	count := len(s.pieces)
	if count > 0 && !busy && !s.pieces[count-1].busy {
		return s.pieces[count-1]
	}
	if count < cap(s.pieces) && s.pieces[:count+1][count] != nil {
		s.pieces = s.pieces[:count+1]
	} else {
		s.pieces = append(s.pieces, new(piece))
	}
	p := s.pieces[count]
	p.records, p.busy = p.records[:0], busy
	return p
}

// roomToCopy returns room for so many bytes of packets.
func (s *segment) roomToCopy(size int) []byte {
	start := len(s.copies)
	if start+size > cap(s.copies) {
		return make([]byte, 0, size)
	}
	s.copies = s.copies[:start+size]
	return s.copies[start : start : start+size]
}

// describe adds the packets of some marks. It copies them if it is given room.
func (p *piece) describe(window *session.Batch, marks []session.Mark, room []byte) {
	known := len(p.records)
	p.digest.Add(window, marks)
	p.records = extend(p.records, len(marks))
	for i := range marks {
		mark, r := &marks[i], &p.records[known+i]
		packet, layers := &window.Packets[mark.Packet], &window.Layers[mark.Packet]
		data := packet.Record
		frameAt := cap(data) - cap(packet.Frame())
		if room != nil {
			room = append(room, data...)
			data = room[len(room)-len(data):]
		}
		r.data, r.size, r.headers = unsafe.SliceData(data), uint32(len(data)), uint16(min(frameAt+int(layers.Payload), len(data), math.MaxUint16))
		r.kind, r.flags, r.session, r.key = layers.Flow.Protocol<<1|uint8(mark.Side()), 0, mark.Number, uint32(mark.Seconds)
		if layers.Fragment != 0 {
			r.flags |= isFragment
		}
		if layers.Flow.Ports == dissect.OneWayICMP {
			r.flags |= isICMPError
		}
	}
}

// extend lengthens a slice by elements of any content.
func extend[T any](s []T, more int) []T {
	if length := len(s) + more; length <= cap(s) {
		return s[:length]
	}
	return append(s, make([]T, more)...)
}

// letGo frees the windows, once the packets' bytes are not needed any more.
func (s *segment) letGo() {
	s.describing.Wait()
	for _, hold := range s.holds {
		hold.Release()
	}
	s.holds = s.holds[:0]
}

func (s *segment) reset() {
	// What points to a giant record would keep it in memory.
	if s.packetBytes > cap(s.copies) {
		s.pieces, s.clustering, s.bales = nil, clustering{}, nil
	}
	s.packets, s.packetBytes, s.pieces, s.copies = 0, 0, s.pieces[:0], s.copies[:0]
	s.blocks, s.blockPlaces, s.bales = shrink(s.blocks), s.blockPlaces[:0], s.bales[:0]
	s.reserved.Store(0)
}

// shrink empties a buffer, and lets go of one that a giant record has grown.
func shrink(buffer []byte) []byte {
	if cap(buffer) > 2*defaultBaleBytes {
		return nil
	}
	return buffer[:0]
}
