package archive

import (
	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/pcapio"
)

// The format sets these limits on one segment.
const (
	maxSegmentBytes   = 64 << 20 // stored, and also decompressed
	maxSegmentRecords = 1 << 20
	maxParts          = 1 << 16
)

// A segmentHead begins a segment, and has all that is needed to read the segment alone.
type segmentHead struct {
	// identity is the same throughout an archive. With offset, it tells this archive's
	// segments from those of another archive that appears in captured payloads.
	identity, offset uint64
	number           uint64
	firstPacket      uint64
	// before is the state of the capture at the segment's start.
	before position
	// context has the section header and the interface blocks of that state,
	// unless they are too large to repeat or the segment begins a section.
	context []byte
	// hasBlocks says that parts[0] holds the records that are not packets.
	hasBlocks bool
	parts     []part
}

// position counts the sections so far, and the interfaces of the last one.
type position struct {
	sections, interfaces uint64
}

// advance moves past a block, and reports whether that changes the position.
func (p *position) advance(block *pcapio.Block) bool {
	switch block.Type {
	case pcapio.SectionBlock:
		*p = position{sections: p.sections + 1}
	case pcapio.InterfaceBlock:
		p.interfaces++
	default:
		return false
	}
	return true
}

// shortChecksum masks the bits of a part's checksum that an index keeps.
const shortChecksum = 1<<32 - 1

// A part describes an envelope of places and the zstd frame after it.
type part struct {
	storedBytes, plainBytes, records int
	checksum                         uint64
}

func (h *segmentHead) holdsBlocks(part int) bool { return h.hasBlocks && part == 0 }

func (h *segmentHead) packets() (count int) {
	for i, p := range h.parts {
		if !h.holdsBlocks(i) {
			count += p.records
		}
	}
	return count
}

func (h *segmentHead) storedBytes() (size int) {
	for _, p := range h.parts {
		size += p.storedBytes
	}
	return size
}

func (h *segmentHead) encode() []byte {
	var hasBlocks uint64
	if h.hasBlocks {
		hasBlocks = 1
	}
	body := column.AppendWords(nil, h.identity)
	body = column.AppendNumbers(body, h.offset, h.number, h.firstPacket, h.before.sections, h.before.interfaces)
	body = column.AppendNumbers(column.AppendBytes(body, h.context), hasBlocks, uint64(len(h.parts)))
	for _, p := range h.parts {
		body = column.AppendNumbers(body, uint64(p.storedBytes), uint64(p.plainBytes), uint64(p.records))
		body = column.AppendWords(body, p.checksum)
	}
	return body
}

// decodeHead returns a head that shares no memory with the envelope.
func decodeHead(e envelope) (h segmentHead, ok bool) {
	in := column.NewFieldReader(e.body)
	h = segmentHead{
		identity:    in.Word(),
		offset:      in.Number(),
		number:      in.Number(),
		firstPacket: in.Number(),
		before:      position{sections: in.Number(), interfaces: in.Number()},
		context:     append([]byte(nil), in.Bytes()...),
		hasBlocks:   in.Int(1) == 1,
		parts:       make([]part, min(in.Int(maxParts), len(in.Rest()))),
	}
	left := part{storedBytes: maxSegmentBytes, plainBytes: maxSegmentBytes, records: maxSegmentRecords}
	for i := range h.parts {
		p := part{in.Int(left.storedBytes), in.Int(left.plainBytes), in.Int(left.records), in.Word()}
		if p.records == 0 {
			return h, false
		}
		h.parts[i] = p
		left.storedBytes -= p.storedBytes
		left.plainBytes -= p.plainBytes
		left.records -= p.records
	}
	return h, e.tag == segmentTag && len(h.parts) > 0 && !in.Failed()
}
