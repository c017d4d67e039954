package archive

import (
	"math"

	"github.com/capsplit/capsplit/archive/internal/squeeze"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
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

	clusters []cluster
	// order lists the numbers of the records as they are stored, and cuts where
	// in it each part of packets ends.
	order []uint32
	cuts  []cut
	// stored has the bytes of each part.
	stored [][]byte
}

// A record is a packet of a segment.
type record struct {
	start, size uint32
	member      uint32 // of the span: the packet's session
	// headers is where in the record the payload begins.
	headers            uint16
	backward, fragment bool
}

// A cluster is the packets of one session in a segment.
type cluster struct {
	// next first counts the packets, and then is the place in order of the next.
	next   uint32
	sample squeeze.Sample
}

type cut struct {
	end    int
	opaque bool
}

func (s *segment) bytes() int { return len(s.packets) + len(s.blocks) }
func (s *segment) count() int { return len(s.records) + len(s.blockPlaces) }

func (s *segment) addBlock(block *pcapio.Block) {
	s.blocks = append(s.blocks, block.Bytes...)
	s.blockPlaces = append(s.blockPlaces, uint64(len(s.records)))
}

func (s *segment) addPacket(packet pcapio.Packet, layers *dissect.Layers, member uint32, backward bool) {
	frame := packet.Frame()
	frameAt := cap(packet.Record) - cap(frame)
	s.records = append(s.records, record{
		start: uint32(len(s.packets)), size: uint32(len(packet.Record)), member: member,
		headers:  uint16(min(frameAt+int(layers.Payload), len(packet.Record), math.MaxUint16)),
		backward: backward, fragment: layers.Fragment != 0,
	})
	s.packets = append(s.packets, packet.Record...)
	if int(member) == len(s.clusters) {
		s.clusters = append(s.clusters, cluster{})
	}
	c := &s.clusters[member]
	c.next++
	c.sample.Add(frame[layers.Payload:layers.End])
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
	s.order = resize(s.order, len(s.records))
	for i := range s.records {
		c := &s.clusters[s.records[i].member]
		s.order[c.next] = uint32(i)
		c.next++
	}
	room := 0
	for at, number := range s.order {
		r := &s.records[number]
		if room -= int(r.size); room < 0 || at == int(plain) {
			s.cuts = append(s.cuts, cut{opaque: at >= int(plain)})
			s.span.AddChunk(false)
			room = partBytes - int(r.size)
		}
		s.cuts[len(s.cuts)-1].end = at + 1
		s.span.Place(r.member, r.fragment)
	}
	s.head.parts = resize(s.head.parts, len(s.span.Chunks()))
	for len(s.stored) < len(s.head.parts) {
		s.stored = append(s.stored, nil)
	}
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

// packetsOf returns the records of a part of packets.
func (s *segment) packetsOf(part int) (numbers []uint32, opaque bool) {
	if s.head.hasBlocks {
		part--
	}
	start := 0
	if part > 0 {
		start = s.cuts[part-1].end
	}
	return s.order[start:s.cuts[part].end], s.cuts[part].opaque
}

func (s *segment) reset() {
	s.packets, s.blocks = s.packets[:0], shrink(s.blocks)
	s.records, s.blockPlaces, s.clusters, s.cuts = s.records[:0], s.blockPlaces[:0], s.clusters[:0], s.cuts[:0]
	for i, part := range s.stored {
		s.stored[i] = shrink(part)
	}
}

// shrink empties a buffer, and lets go of one that a giant record has grown.
func shrink(buffer []byte) []byte {
	if cap(buffer) > 4*defaultPartBytes {
		return nil
	}
	return buffer[:0]
}
