package archive

import (
	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/memory"
	"github.com/capsplit/capsplit/internal/zstdenc"
)

// A packJob is the share of a segment that one packer compresses. It becomes one part
// or more: the encoder ends a part when a longer one would not compress better.
type packJob struct {
	// records is nil for the segment's blocks.
	records []record
	size    int
	opaque  bool

	parts []packedPart
	// envelopes and sessions are the memory behind those fields of the parts.
	envelopes []byte
	sessions  []uint32
}

// A packedPart is a part that is ready to be written, with what the index needs of it.
type packedPart struct {
	part
	envelope, frame []byte
	sessions        []uint32
	fragments       bool
}

// planJobs clusters a segment's packets and divides its records into jobs.
func (s *segment) planJobs(jobBytes int, level Level) {
	s.head.hasBlocks = len(s.blocks) > 0
	if s.head.hasBlocks {
		s.addJob(nil, len(s.blocks), false)
	}
	sorted, compressible := s.clustering.sort(s.runs, s.packets)
	switch {
	case level == Best:
		s.goal = zstdenc.Smallest
		compressible = len(sorted)
	case s.clustering.interleaved():
		s.goal = zstdenc.Quick
	default:
		s.goal = zstdenc.Small
	}
	s.addJobs(sorted[:compressible], jobBytes, false)
	s.addJobs(sorted[compressible:], jobBytes, true)
}

func (s *segment) addJobs(records []record, jobBytes int, opaque bool) {
	for len(records) > 0 {
		count, size := fitting(records, jobBytes)
		s.addJob(records[:count], size, opaque)
		records = records[count:]
	}
}

// fitting returns how many of the first records fit in room bytes, and their size. It
// takes at least one.
func fitting(records []record, room int) (count, size int) {
	for count < len(records) && (count == 0 || size+int(records[count].size) <= room) {
		size += int(records[count].size)
		count++
	}
	return count, size
}

func (s *segment) addJob(records []record, size int, opaque bool) {
	s.jobs = extend(s.jobs, 1)
	job := &s.jobs[len(s.jobs)-1]
	*job = packJob{
		records: records, size: size, opaque: opaque,
		parts: job.parts[:0], envelopes: job.envelopes[:0], sessions: job.sessions[:0],
	}
}

// A packer compresses jobs, one at a time.
type packer struct {
	level                Level
	jobBytes, blockBytes int
	frames               zstdenc.Encoder
	columns              column.Encoder

	// The rest is scratch space.
	memory              offHeap
	room, plain, column []byte
	places              []uint64
	layouts             []zstdenc.Record
	sources             [][]byte
}

// roomFor returns a buffer for a frame's content. One for an oversized record is not kept.
func (p *packer) roomFor(size int) []byte {
	switch usual := p.jobBytes + zstdenc.Slack; {
	case size > usual:
		return make([]byte, 0, size)
	case size <= cap(p.room):
	case size < usual/4:
		p.room = make([]byte, 0, size)
	default:
		p.memory.huge = true
		p.room = p.memory.alloc(usual)
	}
	return p.room
}

// pack fills job.parts.
func (p *packer) pack(s *segment, job *packJob) {
	const perFrame = 32
	room := s.reserve(zstdenc.Bound(job.size) + (2*job.size/p.blockBytes+1)*perFrame)
	if p.level != Raw {
		p.plain = p.roomFor(job.size + zstdenc.Slack)
		defer func() { p.plain = nil }()
	}
	if job.records == nil {
		p.places = append(p.places[:0], s.blockPlaces...)
		frame, _, _ := p.appendFrame(room, min(s.goal, zstdenc.Small), []record{{data: &s.blocks[0], size: uint32(job.size)}}, false)
		p.addPart(job, packedPart{frame: frame}, job.size)
		return
	}
	for rest := job.records; len(rest) > 0; {
		frame, count, size := p.appendFrame(room, s.goal, rest, job.opaque)
		p.addPart(job, p.describe(job, frame, rest[:count]), size)
		room = frame[len(frame):]
		rest = rest[count:]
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
		p.layouts = resize(p.layouts, len(block))
		for i := range block {
			layout := &p.layouts[i]
			layout.Size = block[i].size
			layout.Headers = block[i].headers
			layout.Kind = block[i].kind
		}
		p.plain = p.gather(p.plain, block)
		more = p.frames.Add(p.plain, p.layouts, opaque)
		count += some
	}
	return p.frames.End(), count, len(p.plain)
}

// describe sets places for the records of a frame, and lists their sessions.
func (p *packer) describe(job *packJob, frame []byte, records []record) packedPart {
	first := len(job.sessions)
	p.places = resize(p.places, len(records))
	var flags recordFlags
	for i := range records {
		r := &records[i]
		p.places[i] = uint64(r.key)
		flags |= r.flags
		if i == 0 || r.session != records[i-1].session {
			job.sessions = append(job.sessions, r.session)
		}
	}
	return packedPart{frame: frame, sessions: job.sessions[first:], fragments: flags&isFragment != 0}
}

// addPart completes a part from the packer's places.
func (p *packer) addPart(job *packJob, packed packedPart, plainBytes int) {
	// The format stores each place minus its index, so consecutive packets have equal values.
	for i := range p.places {
		p.places[i] -= uint64(i)
	}
	first := len(job.envelopes)
	p.column = p.columns.Append(p.column[:0], column.Delta, p.places)
	job.envelopes = appendEnvelope(job.envelopes, placesTag, p.column)
	packed.envelope = job.envelopes[first:]
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(packed.envelope)
	_, _ = hash.Write(packed.frame)
	packed.part = part{len(packed.envelope) + len(packed.frame), plainBytes, len(p.places), hash.Sum64()}
	job.parts = append(job.parts, packed)
}

// gather appends records end to end.
func (p *packer) gather(dst []byte, records []record) []byte {
	p.sources = resize(p.sources, len(records))
	for i := range records {
		p.sources[i] = records[i].bytes()
	}
	dst = memory.Gather(dst, p.sources)
	clear(p.sources[:1]) // an oversized record comes alone, and must not stay reachable
	return dst
}
