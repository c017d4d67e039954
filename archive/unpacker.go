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
	storage *storage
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
	packets []pcapio.Packet
	places  []uint64
	err     error
}

// A partReader is what each goroutine of an unpacker needs for itself.
type partReader struct {
	decoder *zstd.Decoder
	columns column.Decoder
	stored  []byte
	batch   pcapio.Batch
}

// spareReaders serves all archives, since a merge opens many, and each for a moment.
var spareReaders = sync.Pool{New: func() any { return new(partReader) }}

func withReader(use func(*partReader) error) error {
	r := spareReaders.Get().(*partReader)
	err := use(r)
	if cap(r.stored) <= 2*defaultSegmentBytes { // not the room for a giant record
		spareReaders.Put(r)
	}
	return err
}

func newUnpacker(m *storage, threads int) *unpacker {
	return &unpacker{storage: m, threads: threadCount(threads)}
}

const malformedSegment = "a segment contradicts itself"

// A reading is the parts that are to be read of one segment.
type reading struct {
	// offset is that of the head, and end how far the archive is then consumed.
	offset, end int64
	firstPacket uint64
	packets     int
	// hasBlocks says that the first part holds blocks, and partial that some are left out.
	hasBlocks, partial bool
	jobs               []partJob
}

// unpack fills a load from the segment whose parts begin at an offset. It takes
// the parts for which wanted is true, or all if that is nil. After an error the
// unpacker is as it was before.
func (u *unpacker) unpack(l *load, h *head, offset int64, wanted []bool) error {
	size := h.storedBytes()
	if exists, err := u.storage.hold(offset, size); err != nil || exists < size {
		return cmp.Or(err, u.storage.cutShort(int64(h.offset)))
	}
	u.jobs = u.jobs[:0]
	for i, p := range h.parts {
		if wanted == nil || wanted[i] || h.holdsBlocks(i) {
			u.jobs = append(u.jobs, partJob{part: p, offset: offset, checked: math.MaxUint64})
		}
		offset += int64(p.storedBytes)
	}
	return u.read(l, &reading{int64(h.offset), offset, h.firstPacket, h.packets(), h.hasBlocks, wanted != nil, u.jobs})
}

func (u *unpacker) read(l *load, h *reading) error {
	jobs := h.layOut(l)
	parser, state := u.parser, u.state
	l.blocks = l.blocks[:0]
	if h.hasBlocks {
		if err := withReader(func(r *partReader) error { return r.readBlocks(u.storage, &jobs[0], &parser, l) }); err != nil {
			return u.locate(err, h)
		}
		jobs = jobs[1:]
	}
	spread(u.threads, len(jobs), func(i int) {
		jobs[i].err = withReader(func(r *partReader) error { return r.readPackets(u.storage, &jobs[i], parser) })
	})
	for i := range jobs {
		if jobs[i].err != nil {
			return u.locate(jobs[i].err, h)
		}
	}
	if !l.arrange(jobs, h.packets) {
		return u.storage.damage(h.offset, malformedSegment)
	}
	for i := range l.blocks {
		state.advance(&l.blocks[i])
	}
	u.parser, u.state = parser, state
	l.first, l.progress, l.partial = h.firstPacket, h.end, h.partial
	return nil
}

// locate moves damage to the start of its segment, which is how far the packets
// that were handed out reach.
func (u *unpacker) locate(err error, h *reading) error {
	if damage, damaged := errors.AsType[*pcapio.DamageError](err); damaged {
		return u.storage.damage(h.offset, damage.Cause)
	}
	return err
}

// layOut gives each part its share of the load's memory.
func (h *reading) layOut(l *load) []partJob {
	plainBytes, records := 0, 0
	for i := range h.jobs {
		plainBytes, records = plainBytes+h.jobs[i].plainBytes+partGap, records+h.jobs[i].records
	}
	l.plain, l.packets, l.places = resize(l.plain, plainBytes), resize(l.packets, records), resize(l.places, records)
	plain, packets, places := l.plain, l.packets, l.places
	for i := range h.jobs {
		job := &h.jobs[i]
		job.plain, plain = plain[:0:job.plainBytes+partGap], plain[job.plainBytes+partGap:]
		job.places, places = places[:job.records], places[job.records:]
		if i > 0 || !h.hasBlocks {
			job.packets, packets = packets[:job.records], packets[job.records:]
		}
	}
	return h.jobs
}

// read checks a part, and leaves its records and blocks in r.batch.
func (r *partReader) read(m *storage, job *partJob, parser *pcapio.Parser) error {
	stored, err := m.read(job.offset, job.storedBytes, &r.stored)
	if err != nil {
		return err
	}
	if xxhash.Sum64(stored)&job.checked != job.checksum {
		return m.damage(job.offset, "a segment fails its checksum")
	}
	if r.decoder == nil {
		r.decoder = zstdenc.NewDecoder(maxSegmentBytes)
	}
	r.batch.Release()
	places, intact := openEnvelope(stored)
	if intact && places.tag == placesTag {
		_, placesErr := r.columns.Decode(job.places, places.body)
		for i := range job.places {
			job.places[i] += uint64(i)
		}
		plain, zstdErr := r.decoder.DecodeAll(stored[places.size():], job.plain)
		parsed, _ := parser.ParseStored(plain, &r.batch)
		if placesErr == nil && zstdErr == nil && len(plain) == job.plainBytes && parsed == len(plain) {
			return nil
		}
	}
	return m.damage(job.offset, malformedSegment)
}

func (r *partReader) readBlocks(m *storage, job *partJob, parser *pcapio.Parser, l *load) error {
	if err := r.read(m, job, parser); err != nil {
		return err
	}
	if len(r.batch.Blocks) != job.records || len(r.batch.Packets) > 0 || !slices.IsSorted(job.places) {
		return m.damage(job.offset, malformedSegment)
	}
	l.blocks = append(l.blocks, r.batch.Blocks...)
	for i, place := range job.places {
		l.blocks[i].Before = int(min(place, maxSegmentRecords+1))
	}
	return nil
}

// readPackets has a copy of the parser, since packets do not change what it knows.
func (r *partReader) readPackets(m *storage, job *partJob, parser pcapio.Parser) error {
	if err := r.read(m, job, &parser); err != nil {
		return err
	}
	if len(r.batch.Packets) != job.records || len(r.batch.Blocks) > 0 {
		return m.damage(job.offset, malformedSegment)
	}
	copy(job.packets, r.batch.Packets)
	return nil
}
