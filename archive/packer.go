package archive

import (
	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/internal/zstdenc"
)

// A bale is the share of a segment that one packer takes. It becomes one part or
// more, as many as its compression suggests.
type bale struct {
	// records is nil for the segment's blocks.
	records []record
	size    int
	opaque  bool

	parts []packedPart
	// envelopes has the parts' envelopes of places, and sessions their sessions.
	envelopes []byte
	sessions  []uint32
}

type packedPart struct {
	part
	envelope, frame []byte
	sessions        []uint32
	fragments       bool
}

// cutBales clusters a segment, and cuts it into bales.
func (s *segment) cutBales(baleBytes int, level Level) {
	s.head.hasBlocks = len(s.blocks) > 0
	if s.head.hasBlocks {
		s.addBale(nil, len(s.blocks), false)
	}
	sorted, plain := s.clustering.sort(s.pieces, s.packets)
	switch {
	case level == Best:
		s.goal, plain = zstdenc.Smallest, len(sorted)
	case s.clustering.interleaved():
		s.goal = zstdenc.Quick
	default:
		s.goal = zstdenc.Small
	}
	for kind, records := range [...][]record{sorted[:plain], sorted[plain:]} {
		for len(records) > 0 {
			count, size := fitting(records, baleBytes)
			s.addBale(records[:count], size, kind == 1)
			records = records[count:]
		}
	}
}

// fitting returns how many of the records fit in some room, and their size. The
// first one always does.
func fitting(records []record, room int) (count, size int) {
	for count < len(records) && (count == 0 || size+int(records[count].size) <= room) {
		count, size = count+1, size+int(records[count].size)
	}
	return count, size
}

func (s *segment) addBale(records []record, size int, opaque bool) {
	s.bales = extend(s.bales, 1)
	b := &s.bales[len(s.bales)-1]
	*b = bale{records, size, opaque, b.parts[:0], b.envelopes[:0], b.sessions[:0]}
}

// A packer turns bales into their stored bytes. Each goroutine that compresses
// has its own.
type packer struct {
	level                 Level
	baleBytes, blockBytes int
	frames                zstdenc.Encoder
	columns               column.Encoder

	memory              offHeap
	room, plain, column []byte
	places              []uint64
	shapes              []zstdenc.Record
	pieces              [][]byte
}

// roomFor returns room for a frame's content. That of a giant record is not kept.
func (p *packer) roomFor(size int) []byte {
	switch usual := p.baleBytes + zstdenc.Slack; {
	case size > usual:
		return make([]byte, 0, size)
	case size <= cap(p.room):
	case size < usual/4:
		p.room = make([]byte, 0, size)
	default:
		p.memory.huge = true
		p.room = p.memory.carve(usual)
	}
	return p.room
}

func (p *packer) pack(s *segment, b *bale) {
	const perFrame = 32
	room := s.reserve(zstdenc.Bound(b.size) + (2*b.size/p.blockBytes+1)*perFrame)
	if p.level != Raw {
		p.plain = p.roomFor(b.size + zstdenc.Slack)
		defer func() { p.plain = nil }()
	}
	if b.records == nil {
		p.places = append(p.places[:0], s.blockPlaces...)
		frame, _, _ := p.appendFrame(room, min(s.goal, zstdenc.Small), []record{{data: &s.blocks[0], size: uint32(b.size)}}, false)
		p.addPart(b, packedPart{frame: frame}, b.size)
		return
	}
	for rest := b.records; len(rest) > 0; {
		frame, count, size := p.appendFrame(room, s.goal, rest, b.opaque)
		p.addPart(b, p.describe(b, frame, rest[:count]), size)
		room, rest = frame[len(frame):], rest[count:]
	}
}

// appendFrame makes a frame of one or more of the first records.
func (p *packer) appendFrame(room []byte, goal zstdenc.Goal, records []record, opaque bool) (frame []byte, count, size int) {
	if p.level == Raw {
		count, size = fitting(records, p.blockBytes)
		return zstdenc.AppendRaw(room, func(dst []byte) []byte { return p.gather(dst, records[:count]) }), count, size
	}
	p.plain = p.plain[:0]
	p.frames.Begin(room, goal)
	for more := true; more && count < len(records); {
		some, _ := fitting(records[count:], p.blockBytes)
		block := records[count : count+some]
		p.shapes = resize(p.shapes, len(block))
		for i := range block {
			shape := &p.shapes[i]
			shape.Size, shape.Headers, shape.Kind = block[i].size, block[i].headers, block[i].kind
		}
		p.plain = p.gather(p.plain, block)
		more, count = p.frames.Add(p.plain, p.shapes, opaque), count+some
	}
	return p.frames.End(), count, len(p.plain)
}

// describe sets places for the records of a frame, and lists their sessions.
func (p *packer) describe(b *bale, frame []byte, records []record) packedPart {
	first := len(b.sessions)
	p.places = resize(p.places, len(records))
	var flags recordFlags
	for i := range records {
		r := &records[i]
		p.places[i], flags = uint64(r.key), flags|r.flags
		if i == 0 || r.session != records[i-1].session {
			b.sessions = append(b.sessions, r.session)
		}
	}
	return packedPart{frame: frame, sessions: b.sessions[first:], fragments: flags&isFragment != 0}
}

// addPart completes a part from the packer's places.
func (p *packer) addPart(b *bale, packed packedPart, plainBytes int) {
	// Less its index, the place of a packet that follows its neighbour equals the last.
	for i := range p.places {
		p.places[i] -= uint64(i)
	}
	first := len(b.envelopes)
	p.column = p.columns.Append(p.column[:0], column.Delta, p.places)
	b.envelopes = appendEnvelope(b.envelopes, placesTag, p.column)
	packed.envelope = b.envelopes[first:]
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(packed.envelope)
	_, _ = hash.Write(packed.frame)
	packed.part = part{len(packed.envelope) + len(packed.frame), plainBytes, len(p.places), hash.Sum64()}
	b.parts = append(b.parts, packed)
}

// gather appends records end to end.
func (p *packer) gather(dst []byte, records []record) []byte {
	p.pieces = resize(p.pieces, len(records))
	for i := range records {
		p.pieces[i] = records[i].bytes()
	}
	dst = memory.Gather(dst, p.pieces)
	clear(p.pieces[:1]) // a giant record comes alone, and must not be kept
	return dst
}
