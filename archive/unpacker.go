package archive

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/zstdenc"
	"github.com/capsplit/capsplit/pcapio"
)

// partGap is left after each part's content. With it, zstd copies whole words.
const partGap = 32

// An unpacker checks and decompresses segments, on all cores.
type unpacker struct {
	input   *randomReader
	threads int
	jobs    []partJob

	// parser and state follow the blocks of the segments that were unpacked.
	parser pcapio.Parser
	state  position
}

// A partJob is one part of a segment, and where its content goes.
type partJob struct {
	part
	offset int64
	// checked has the bits of the checksum that are known.
	checked uint64
	plain   []byte
	packets []storedPacket
	err     error
}

// A partReader is what each goroutine of an unpacker needs for itself.
type partReader struct {
	decoder *zstd.Decoder
	columns column.Decoder
	stored  []byte
	places  []uint64
	batch   pcapio.Batch
}

// spareReaders serves all archives, since a merge opens many, and each for a moment.
var spareReaders = sync.Pool{New: func() any { return new(partReader) }}

func withReader(use func(*partReader) error) error {
	r := spareReaders.Get().(*partReader)
	err := use(r)
	if cap(r.stored) <= 2*defaultSegmentBytes { // do not keep the memory of an oversized record
		spareReaders.Put(r)
	}
	return err
}

func newUnpacker(src *randomReader, threads int) *unpacker {
	return &unpacker{input: src, threads: threadCount(threads)}
}

const malformedSegment = "a segment contradicts itself"

// A segmentRead lists the parts that are to be read of one segment.
type segmentRead struct {
	// offset is that of the head, and end how far the archive is then consumed.
	offset, end int64
	firstPacket uint64
	packets     int
	// hasBlocks says that the first part holds blocks, and partial that some are left out.
	hasBlocks, partial bool
	jobs               []partJob
}

// unpack fills a buffer from the segment whose parts begin at an offset. It takes
// the parts for which wanted is true, or all if that is nil. After an error the
// unpacker is as it was before.
func (u *unpacker) unpack(buf *recordBuffer, h *segmentHead, offset int64, wanted []bool) error {
	size := h.storedBytes()
	if exists, err := u.input.hold(offset, size); err != nil || exists < size {
		return cmp.Or(err, u.input.cutShort(int64(h.offset)))
	}
	u.jobs = u.jobs[:0]
	for i, p := range h.parts {
		if wanted == nil || wanted[i] || h.holdsBlocks(i) {
			u.jobs = append(u.jobs, partJob{part: p, offset: offset, checked: math.MaxUint64})
		}
		offset += int64(p.storedBytes)
	}
	return u.read(buf, &segmentRead{
		offset: int64(h.offset), end: offset,
		firstPacket: h.firstPacket, packets: h.packets(),
		hasBlocks: h.hasBlocks, partial: wanted != nil, jobs: u.jobs,
	})
}

func (u *unpacker) read(buf *recordBuffer, segment *segmentRead) error {
	jobs := segment.layOut(buf)
	parser, state := u.parser, u.state
	buf.blocks = buf.blocks[:0]
	if segment.hasBlocks {
		if err := withReader(func(r *partReader) error { return r.readBlocks(u.input, &jobs[0], &parser, buf) }); err != nil {
			return u.locate(err, segment)
		}
		jobs = jobs[1:]
	}
	parallelFor(u.threads, len(jobs), func(i int) {
		jobs[i].err = withReader(func(r *partReader) error { return r.readPackets(u.input, &jobs[i], parser, buf) })
	})
	for i := range jobs {
		if jobs[i].err != nil {
			return u.locate(jobs[i].err, segment)
		}
	}
	buf.interfaces = append(buf.interfaces[:0], parser.Interfaces()...)
	if !buf.arrange(segment.packets) {
		return u.input.damage(segment.offset, malformedSegment)
	}
	for i := range buf.blocks {
		state.advance(&buf.blocks[i])
	}
	u.parser, u.state = parser, state
	buf.first = segment.firstPacket
	buf.progress = segment.end
	buf.partial = segment.partial
	return nil
}

// locate reports damage at the start of its segment, since the packets that were handed
// out end there.
func (u *unpacker) locate(err error, segment *segmentRead) error {
	if damage, damaged := errors.AsType[*pcapio.DamageError](err); damaged {
		return u.input.damage(segment.offset, damage.Cause)
	}
	return err
}

// layOut gives each part its share of the buffer's memory.
func (segment *segmentRead) layOut(buf *recordBuffer) []partJob {
	plainBytes, records := 0, 0
	for i := range segment.jobs {
		plainBytes += segment.jobs[i].plainBytes + partGap
		records += segment.jobs[i].records
	}
	if segment.hasBlocks {
		records -= segment.jobs[0].records
	}
	buf.plain = resize(buf.plain, plainBytes)
	buf.packets = resize(buf.packets, records)
	plain := buf.plain
	packets := buf.packets
	for i := range segment.jobs {
		job := &segment.jobs[i]
		job.plain = plain[: 0 : job.plainBytes+partGap]
		plain = plain[job.plainBytes+partGap:]
		if i > 0 || !segment.hasBlocks {
			job.packets = packets[:job.records]
			packets = packets[job.records:]
		}
	}
	return segment.jobs
}

// read checks a part. It leaves its records and blocks in r.batch, and their places in r.places.
func (r *partReader) read(src *randomReader, job *partJob, parser *pcapio.Parser) error {
	stored, err := src.read(job.offset, job.storedBytes, &r.stored)
	if err != nil {
		return err
	}
	if xxhash.Sum64(stored)&job.checked != job.checksum {
		return src.damage(job.offset, "a segment fails its checksum")
	}
	if r.decoder == nil {
		r.decoder = zstdenc.NewDecoder(maxSegmentBytes)
	}
	r.batch.Release()
	places, intact := parseEnvelope(stored)
	if intact && places.tag == placesTag {
		r.places = resize(r.places, job.records)
		_, placesErr := r.columns.Decode(r.places, places.body)
		for i, value := range r.places {
			r.places[i] = min(value+uint64(i), maxSegmentRecords+1)
		}
		plain, zstdErr := r.decoder.DecodeAll(stored[places.size():], job.plain)
		plain = append(job.plain, plain...) // packets are kept by their offsets, so they must lie there
		parsed, _ := parser.ParseStored(plain, &r.batch)
		if placesErr == nil && zstdErr == nil && len(plain) == job.plainBytes && parsed == len(plain) {
			return nil
		}
	}
	return src.damage(job.offset, malformedSegment)
}

func (r *partReader) readBlocks(src *randomReader, job *partJob, parser *pcapio.Parser, buf *recordBuffer) error {
	if err := r.read(src, job, parser); err != nil {
		return err
	}
	if len(r.batch.Blocks) != job.records || len(r.batch.Packets) > 0 || !slices.IsSorted(r.places) {
		return src.damage(job.offset, malformedSegment)
	}
	buf.blocks = append(buf.blocks, r.batch.Blocks...)
	for i, place := range r.places {
		buf.blocks[i].Before = int(place)
	}
	return nil
}

// readPackets has a copy of the parser, since packets do not change what it knows.
func (r *partReader) readPackets(src *randomReader, job *partJob, parser pcapio.Parser, buf *recordBuffer) error {
	if err := r.read(src, job, &parser); err != nil {
		return err
	}
	if len(r.batch.Packets) != job.records || len(r.batch.Blocks) > 0 {
		return src.damage(job.offset, malformedSegment)
	}
	for i := range job.packets {
		packet := &r.batch.Packets[i]
		job.packets[i] = buf.stored(packet, packet.Interface.Index, uint32(r.places[i]))
	}
	return nil
}
