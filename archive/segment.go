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
// clustered, compressed and written, and then reused.
type segment struct {
	head segmentHead
	span index.Span

	// packets and packetBytes are the totals of runs. describing waits for the
	// goroutines that are still filling some of those.
	packets, packetBytes int
	runs                 []*packetRun
	describing           sync.WaitGroup
	// The packets' bytes are in batches that are held, or else in copies.
	holds  []split.Hold
	copies []byte

	blocks []byte
	// blockPlaces says how many of the segment's packets are ahead of each block.
	blockPlaces []uint64

	clustering clustering
	goal       zstdenc.Goal
	jobs       []packJob
	// output has the jobs' compressed frames, as far as they fit. reserved bytes are taken.
	output   []byte
	reserved atomic.Int64
}

// A packetRun is consecutive packets of a segment, which one goroutine describes.
type packetRun struct {
	records []record
	stats   index.PacketStats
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
	// key has three uses in turn, to keep a record small. It starts as the low bits of the
	// packet's seconds. Clustering makes it the cluster, and then the place in the segment.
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
		copies: memory.alloc(sizes.segmentBytes),
		output: memory.alloc(sizes.segmentBytes + sizes.segmentBytes/8),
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

// runFor returns the run to which the next packets are added. A busy run is always new.
func (s *segment) runFor(busy bool) *packetRun {
	count := len(s.runs)
	if count > 0 && !busy && !s.runs[count-1].busy {
		return s.runs[count-1]
	}
	if count < cap(s.runs) && s.runs[:count+1][count] != nil {
		s.runs = s.runs[:count+1]
	} else {
		s.runs = append(s.runs, new(packetRun))
	}
	run := s.runs[count]
	run.records = run.records[:0]
	run.busy = busy
	return run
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

// describe adds a record for each marked packet. Unless room is nil, it copies the
// packets there.
func (run *packetRun) describe(batch *session.Batch, marks []session.Mark, room []byte) {
	known := len(run.records)
	run.stats.Add(batch, marks)
	run.records = extend(run.records, len(marks))
	for i := range marks {
		mark := &marks[i]
		r := &run.records[known+i]
		packet := &batch.Packets[mark.Packet]
		layers := &batch.Layers[mark.Packet]
		data := packet.Record
		frameAt := cap(data) - cap(packet.Frame())
		if room != nil {
			room = append(room, data...)
			data = room[len(room)-len(data):]
		}
		r.data = unsafe.SliceData(data)
		r.size = uint32(len(data))
		r.headers = uint16(min(frameAt+int(layers.Payload), len(data), math.MaxUint16))
		r.kind = layers.Flow.Protocol<<1 | uint8(mark.Side())
		r.flags = 0
		r.session = mark.Number
		r.key = uint32(mark.Seconds)
		if layers.Fragment != 0 {
			r.flags |= isFragment
		}
		if layers.Flow.Ports == dissect.OneWayICMP {
			r.flags |= isICMPError
		}
	}
}

// extend lengthens a slice. The new elements may hold old values.
func extend[T any](s []T, more int) []T {
	if length := len(s) + more; length <= cap(s) {
		return s[:length]
	}
	return append(s, make([]T, more)...)
}

// releaseBatches releases the held batches. Call it once the packets are compressed.
func (s *segment) releaseBatches() {
	s.describing.Wait()
	for _, hold := range s.holds {
		hold.Release()
	}
	s.holds = s.holds[:0]
}

func (s *segment) reset() {
	// Drop the pointers to an oversized record, which would keep it in memory.
	if s.packetBytes > cap(s.copies) {
		s.runs = nil
		s.clustering = clustering{}
		s.jobs = nil
	}
	s.packets = 0
	s.packetBytes = 0
	s.runs = s.runs[:0]
	s.copies = s.copies[:0]
	s.blocks = shrink(s.blocks)
	s.blockPlaces = s.blockPlaces[:0]
	s.jobs = s.jobs[:0]
	s.reserved.Store(0)
}

// shrink empties a buffer, or drops it if an oversized record has grown it.
func shrink(buffer []byte) []byte {
	if cap(buffer) > 2*defaultJobBytes {
		return nil
	}
	return buffer[:0]
}
