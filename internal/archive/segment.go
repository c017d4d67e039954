package archive

import (
	"math"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/squeeze"
)

// A segment is a stretch of a capture on its way into an archive. It is filled,
// clustered, packed and written in turn, and then used again.
type segment struct {
	head head
	span index.Span

	// packets and blocks hold the records in capture order.
	packets, blocks []byte
	records         []record
	// blockPlaces says how many of the segment's packets are ahead of each block.
	blockPlaces []uint64

	members  []member
	clusters []cluster
	// sorted has the records as they are stored, and cuts where in it each part
	// of packets ends.
	sorted []record
	cuts   []cut
	// stored has the bytes of each part, which mostly lie in output.
	stored   [][]byte
	output   []byte
	reserved atomic.Int64
}

// A record is a packet of a segment.
type record struct {
	squeeze.Record
	start uint32
	// member is the packet's session in the span.
	member uint32
	// clusterOrPlace is the packet's cluster in records, and its index there in sorted.
	clusterOrPlace uint32
	fragment       bool
}

// A member is a session that has packets in a segment.
type member struct {
	cluster uint32
	heard   uint32 // the low bits of its last packet's seconds
}

// A cluster is packets that are stored together.
type cluster struct {
	// next first counts the packets, and then is the place in sorted of the next.
	next   uint32
	sample squeeze.Sample
}

type cut struct {
	end    int
	opaque bool
}

func newSegment(memory *offHeap, sizes sizes) *segment {
	const smallestRecord = 16
	records := min(segmentRecords, sizes.segmentBytes/smallestRecord)
	return &segment{
		packets: carve[byte](memory, sizes.segmentBytes),
		records: carve[record](memory, records), sorted: carve[record](memory, records),
		clusters: carve[cluster](memory, records),
		// The eighth is for the order of the packets.
		output: carve[byte](memory, sizes.segmentBytes+sizes.segmentBytes/8),
	}
}

// reserve returns room for a stored part. Calls may be concurrent.
func (s *segment) reserve(size int) []byte {
	if end := int(s.reserved.Add(int64(size))); end <= cap(s.output) {
		return s.output[end-size : end-size : end]
	}
	return make([]byte, 0, size)
}

func (s *segment) bytes() int { return len(s.packets) + len(s.blocks) }
func (s *segment) count() int { return len(s.records) + len(s.blockPlaces) }

func (s *segment) addBlock(block *pcapio.Block) {
	s.blocks = append(s.blocks, block.Bytes...)
	s.blockPlaces = append(s.blockPlaces, uint64(len(s.records)))
}

func (s *segment) addPacket(packet pcapio.Packet, layers *dissect.Layers, note index.Note) {
	frame, joins, kind := packet.Frame(), s.clusterFor(layers, note), layers.Flow.Protocol<<1
	if note.ToClient {
		kind++
	}
	frameAt := cap(packet.Record) - cap(frame)
	s.records = append(s.records, record{})
	r := &s.records[len(s.records)-1]
	r.Size, r.Headers = uint32(len(packet.Record)), uint16(min(frameAt+int(layers.Payload), len(packet.Record), math.MaxUint16))
	r.Kind, r.start, r.member, r.clusterOrPlace, r.fragment = kind, uint32(len(s.packets)), note.Member, joins, layers.Fragment != 0
	s.packets = append(s.packets, packet.Record...)
	c := &s.clusters[joins]
	c.next++
	c.sample.Add(frame[layers.Payload:layers.End])
}

// clusterFor keeps a packet with its session, but for two cases in which it has
// more in common with its neighbours in time: an ICMP error, which mostly quotes
// the packet before it, and a session that goes on after a long silence.
func (s *segment) clusterFor(layers *dissect.Layers, note index.Note) uint32 {
	const longSilence = 30 // seconds
	isNew := int(note.Member) == len(s.members)
	if isNew {
		s.members = append(s.members, member{})
	}
	m, now := &s.members[note.Member], uint32(note.Seconds)
	switch {
	case layers.Flow.Ports == dissect.OneWayICMP && len(s.records) > 0:
		m.cluster = s.records[len(s.records)-1].clusterOrPlace
	case isNew || int32(now-m.heard) > longSilence:
		m.cluster, s.clusters = uint32(len(s.clusters)), append(s.clusters, cluster{})
	}
	m.heard = now
	return m.cluster
}

// cluster puts the packets in order of session, and cuts that order into parts.
// Sessions whose payload will not shrink come last, in parts of their own, so
// that no time is spent on them and the rest have more to match with.
func (s *segment) cluster(partBytes int) {
	if s.head.hasBlocks = len(s.blocks) > 0; s.head.hasBlocks {
		s.span.AddChunk(true)
	}
	plain := s.assignPlaces(false, 0)
	s.assignPlaces(true, plain)
	s.sorted = resize(s.sorted, len(s.records))
	for place := range s.records {
		c := &s.clusters[s.records[place].clusterOrPlace]
		s.sorted[c.next] = s.records[place]
		s.sorted[c.next].clusterOrPlace = uint32(place)
		c.next++
	}
	room := 0
	for at := range s.sorted {
		r := &s.sorted[at]
		if room -= int(r.Size); room < 0 || at == int(plain) {
			s.cuts = append(s.cuts, cut{opaque: at >= int(plain)})
			s.span.AddChunk(false)
			room = partBytes - int(r.Size)
		}
		s.cuts[len(s.cuts)-1].end = at + 1
		s.span.Place(r.member, r.fragment)
	}
	s.head.parts = resize(s.head.parts, len(s.span.Chunks()))
	s.stored = resize(s.stored, len(s.head.parts))
}

// assignPlaces gives the clusters of one kind their places from a first one on,
// and returns the place after them.
func (s *segment) assignPlaces(opaque bool, place uint32) uint32 {
	for i := range s.clusters {
		if c := &s.clusters[i]; c.sample.Opaque() == opaque {
			c.next, place = place, place+c.next
		}
	}
	return place
}

// packetsOf returns the records of a part, or nil if it holds the blocks.
func (s *segment) packetsOf(part int) (records []record, opaque bool) {
	if s.head.holdsBlocks(part) {
		return nil, false
	}
	if s.head.hasBlocks {
		part--
	}
	start := 0
	if part > 0 {
		start = s.cuts[part-1].end
	}
	return s.sorted[start:s.cuts[part].end], s.cuts[part].opaque
}

func (s *segment) reset() {
	s.packets, s.blocks, s.members = s.packets[:0], shrink(s.blocks), s.members[:0]
	s.records, s.blockPlaces, s.clusters, s.cuts = s.records[:0], s.blockPlaces[:0], s.clusters[:0], s.cuts[:0]
	clear(s.stored)
	s.reserved.Store(0)
}

// shrink empties a buffer, and lets go of one that a giant record has grown.
func shrink(buffer []byte) []byte {
	if cap(buffer) > 4*defaultPartBytes {
		return nil
	}
	return buffer[:0]
}
