package pool

import "unsafe"

const (
	// maxMappedBytes is how much of the input all pools keep mapped. It lets most sessions
	// end, and be written in one go, before the mapping of their first packets is released.
	maxMappedBytes = 96 << 20
	// With more than maxMappedBuckets open at once, few end in that time. Copies then give
	// larger writes, since they hold only bytes that are still needed.
	maxMappedBuckets = 12 << 10
	// worthWriting is the size from which a file is written out, and its spans not copied,
	// when their mapping must be released.
	worthWriting = 16 << 10
	// maxMappings lets a uint8 number them.
	maxMappings = 1 << 8
)

// AddMapping tells the pool of a mapped part of the input. Until the next call, Write keeps
// a span for data that lies in it, and does not copy that. The pool calls release when it
// has no more use for the memory, at the latest in Flush or Close. Pools is how many pools,
// this one among them, are given the same mappings.
func (p *Pool) AddMapping(memory []byte, release func(), pools int) error {
	// Mappings may take the place of buffer memory that has never become resident.
	allowed := min(maxMappedBytes, pools*p.chunks.untouched())
	if 2*len(memory) > allowed || pools*p.heldBuckets > maxMappedBuckets {
		release()
		return p.releaseMappings(p.mappings.count, 0)
	}
	excess := p.mappings.excess(allowed - len(memory))
	if err := p.releaseMappings(excess, p.mappings.count/2); err != nil {
		release()
		return err
	}
	p.mappings.add(memory, release)
	return nil
}

// releaseMappings releases the count oldest mappings, after it has written or copied the
// spans in them. A bucket whose last span is in one of the stale oldest mappings has most
// likely ended, so it is written and not copied.
func (p *Pool) releaseMappings(count, stale int) (err error) {
	for i := 0; count > 0 && i < p.oldest.Len(); i++ {
		for file := p.files.Value(*p.oldest.At(i)); file != nil; file = file.Next {
			if file.pending.size == 0 {
				continue
			}
			first, last := p.mappingRanks(&file.pending)
			switch {
			case first >= count:
			case last < stale || file.waiting() >= worthWriting:
				err = p.drain(file)
			default:
				err = p.copySpans(file, 0)
			}
			if err != nil {
				return err
			}
		}
	}
	p.mappings.release(count)
	return nil
}

// A mapping is a mapped part of the input that a pool holds.
type mapping struct {
	memory  []byte
	release func()
}

// A mappingRing has a pool's mappings, from the index oldest to latest.
type mappingRing struct {
	// current is the memory of the latest mapping, in which new spans may lie.
	current        []byte
	oldest, latest uint8
	count          int
	ring           *[maxMappings]mapping
}

func (m *mappingRing) add(memory []byte, release func()) {
	if m.ring == nil {
		m.ring = new([maxMappings]mapping)
	}
	m.current = memory
	m.latest = m.oldest + uint8(m.count)
	m.count++
	m.ring[m.latest] = mapping{memory, release}
}

// rank returns how many mappings are older than the one at this index.
func (m *mappingRing) rank(index uint8) int { return int(index - m.oldest) }

// offsetOf reports whether data lies in the current mapping and is not empty, and where it begins.
func (m *mappingRing) offsetOf(data []byte) (offset uintptr, mapped bool) {
	offset = uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(unsafe.SliceData(m.current)))
	return offset, offset < uintptr(len(m.current)) && len(data) > 0
}

// excess returns how many mappings must be released to leave at most the allowed bytes, and
// a free slot. If any must go it takes some more, since each release visits all files.
func (m *mappingRing) excess(allowed int) (count int) {
	size := 0
	for rank := range m.count {
		size += len(m.ring[m.oldest+uint8(rank)].memory)
	}
	if size <= allowed && m.count < maxMappings {
		return 0
	}
	for ; size > allowed-allowed/8 || m.count-count > maxMappings/2; count++ {
		size -= len(m.ring[m.oldest+uint8(count)].memory)
	}
	return count
}

// release releases the count oldest mappings. No span may lie in them.
func (m *mappingRing) release(count int) {
	for range count {
		m.ring[m.oldest].release()
		m.ring[m.oldest] = mapping{}
		m.oldest++
		m.count--
	}
	if m.count == 0 {
		m.current = nil
	}
}
