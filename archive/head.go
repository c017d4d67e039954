package archive

import (
	"github.com/capsplit/capsplit/index/column"
)

// Limits of the format, for one segment. Frozen.
const (
	maxSegmentBytes   = 64 << 20 // stored, and also decompressed
	maxSegmentRecords = 1 << 20
	maxParts          = 1 << 16
)

// A head begins a segment, and has all that is needed to read it alone.
type head struct {
	// identity is the same throughout an archive. With offset, it tells a
	// segment from one of another archive that was captured on its way.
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

// shortChecksum is what an index keeps of a part's checksum.
const shortChecksum = 1<<32 - 1

// A part is an envelope of places and the zstd frame after it.
type part struct {
	storedBytes, plainBytes, records int
	checksum                         uint64
}

func (h *head) holdsBlocks(part int) bool { return h.hasBlocks && part == 0 }

func (h *head) packets() (count int) {
	for i, p := range h.parts {
		if !h.holdsBlocks(i) {
			count += p.records
		}
	}
	return count
}

func (h *head) storedBytes() (size int) {
	for _, p := range h.parts {
		size += p.storedBytes
	}
	return size
}

func (h *head) encode() []byte {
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
func decodeHead(e envelope) (h head, ok bool) {
	in := column.NewFieldReader(e.body)
	h = head{
		identity: in.Word(), offset: in.Number(), number: in.Number(), firstPacket: in.Number(),
		before:  position{in.Number(), in.Number()},
		context: append([]byte(nil), in.Bytes()...), hasBlocks: in.Int(1) == 1,
		parts: make([]part, min(in.Int(maxParts), len(in.Rest()))),
	}
	left := part{storedBytes: maxSegmentBytes, plainBytes: maxSegmentBytes, records: maxSegmentRecords}
	for i := range h.parts {
		p := part{in.Int(left.storedBytes), in.Int(left.plainBytes), in.Int(left.records), in.Word()}
		if p.records == 0 {
			return h, false
		}
		h.parts[i] = p
		left = part{storedBytes: left.storedBytes - p.storedBytes, plainBytes: left.plainBytes - p.plainBytes, records: left.records - p.records}
	}
	return h, e.tag == segmentTag && len(h.parts) > 0 && !in.Failed()
}
