package zstdenc

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// Slack is how much capacity beyond its length spares a frame's content from
// being copied. The encoder reads whole words, and overwrites that room.
const Slack = stripe + 16

const (
	// stripe is how many bytes are compared at once, giving one bit of a word each.
	stripe     = 64
	leastMatch = 3
	hashBits   = 14
	sizeSlots  = 512
	// leastOpaque is the size up to which an opaque payload is not searched.
	leastOpaque = 40
	// A search's step grows by one for each 1<<skipShift bytes without a match.
	plainSkipShift, opaqueSkipShift = 5, 2
	// maxDistance keeps the extra bits of a sequence within one write.
	maxDistance = 1<<24 - 4
)

// A matcher finds the sequences of a frame, a block at a time.
type matcher struct {
	sequences
	// src is the frame's content, and has Slack.
	src []byte
	// blockStart is where the block begins, and farBytes how much of it is in long
	// matches with earlier blocks.
	blockStart, farBytes int
	// native says that the processor can run the assembly.
	native bool
	// lastOfKind has where the last record of each kind begins. lastOfSize has the last of
	// each kind and size, which usually has the same length fields and options too.
	lastOfKind [256]uint32
	lastOfSize [sizeSlots]uint32
	// seen has where some bytes of payload were last seen, by their hash.
	seen [1 << hashBits]uint32
	// In a thorough search, history stands in for lastOfSize and seen. It is nil until then.
	thorough bool
	history  *history
}

const hashFactor = 0x9e3779b97f4a7c15

// hash takes the first seven bytes of a word.
func hash(word uint64) uint64 { return word << 8 * hashFactor >> (64 - hashBits) }

// wordAt has no bounds check, which would be half of a search's instructions.
// Every place that is read lies within the content and its Slack.
func wordAt(src unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(src, at))[:])
}

func (m *matcher) startFrame(thorough bool) {
	if m.list == nil {
		m.list = make([]sequence, BlockBytes/leastMatch+1)
	}
	m.src, m.recent, m.native = nil, repeatOffsets{1, 4, 8}, hasBMI2()
	clear(m.seen[:])
	clear(m.lastOfKind[:])
	clear(m.lastOfSize[:])
	m.thorough = thorough
	if thorough && m.history == nil {
		m.history = new(history)
	} else if thorough {
		*m.history = history{}
	}
}

// setContent takes all of the frame's content so far.
func (m *matcher) setContent(src []byte) {
	m.src = slices.Grow(src, Slack)
	clear(m.src[len(src):][:Slack]) // so that the output does not depend on stale bytes
}

// matchBlock finds the sequences of the records that begin at an offset of src.
func (m *matcher) matchBlock(at int, records []Record, opaque bool) {
	m.count, m.covered, m.blockStart, m.farBytes = 0, at, at, 0
	least, skipShift := 0, plainSkipShift
	if opaque {
		least, skipShift = leastOpaque, opaqueSkipShift
	}
	for _, r := range records {
		end := at + int(r.Size)
		payload, distance := min(at+int(r.Headers), end), 1
		_ = m.src[:end+Slack]
		slot := (r.Size*31 + uint32(r.Kind)) % sizeSlots
		sameKind, sameSize := &m.lastOfKind[r.Kind], &m.lastOfSize[slot]
		if at > 0 {
			alike := min(at-int(*sameSize), maxDistance)
			if m.thorough {
				alike = m.history.closestHeaders(unsafe.Pointer(unsafe.SliceData(m.src)), at, payload, slot)
			}
			distance = m.matchHeaders(at, payload, min(at-int(*sameKind), maxDistance), alike)
		}
		if m.thorough {
			m.searchThoroughly(payload, end, distance)
		} else if end-payload > least {
			m.search(payload, end, distance, skipShift)
		}
		*sameKind, *sameSize, at = uint32(at), uint32(at), end
	}
}

func stripeAt(src unsafe.Pointer, at int) *[stripe]byte { return (*[stripe]byte)(unsafe.Add(src, at)) }

// runStarts returns a bit for each byte at which leastMatch equal ones begin.
func runStarts(same uint64) uint64 { return same & (same >> 1) & (same >> 2) }

// matchHeadersPortably matches a record's headers, from at to end, against those of an
// earlier record. Of the two distances it picks the one at which the first stripe has more
// bytes in matches. It then makes a match of each run of equal bytes.
func (m *matcher) matchHeadersPortably(at, end, sameKind, sameSize int) (distance int) {
	src := unsafe.Pointer(unsafe.SliceData(m.src))
	distance = sameKind
	same, other := sameBytes(stripeAt(src, at), stripeAt(src, at-sameKind)), sameBytes(stripeAt(src, at), stripeAt(src, at-sameSize))
	if bits.OnesCount64(runStarts(other)) >= bits.OnesCount64(runStarts(same)) {
		distance, same = sameSize, other
	}
	for end-at >= leastMatch {
		// A run that reaches the end of a stripe may go on, so the next stripe begins with it.
		closed := stripe - bits.LeadingZeros64(^same)
		if end-at < stripe {
			closed = end - at
		}
		m.addRuns(at, distance, runStarts(same&(1<<closed-1)))
		if closed == 0 {
			m.extend(at, stripe, distance)
			closed = stripe
		}
		at += closed
		if end-at >= leastMatch {
			same = sameBytes(stripeAt(src, at), stripeAt(src, at-distance))
		}
	}
	return distance
}

// matchEnd returns the first place from at on, and at most end, whose byte is
// not the one a distance back.
func matchEnd(src unsafe.Pointer, at, end, distance int) int {
	// The step is constant, so that the next words are read before these are compared.
	for ; at < end; at += 8 {
		if differ := wordAt(src, at) ^ wordAt(src, at-distance); differ != 0 {
			return min(at+bits.TrailingZeros64(differ)/8, end)
		}
	}
	return end
}

// addBackwards adds a match, with as many of the bytes before it as also match.
func (m *matcher) addBackwards(at, end, distance int) {
	const long = 64
	for src, limit := m.src, max(m.covered, distance); at > limit && src[at-1] == src[at-1-distance]; {
		at--
	}
	if end-at >= long && at-distance < m.blockStart {
		m.farBytes += end - at
	}
	m.extend(at, end-at, distance)
}

// search finds matches in a payload greedily. It takes longer steps the longer it finds
// none. It first tries the distance at which the headers matched, which as a repeat offset
// is almost free to store.
func (m *matcher) search(start, end, headerDistance, skipShift int) {
	const shortest = 4
	src := unsafe.Pointer(unsafe.SliceData(m.src))
	for at, quietSince := max(start, 1), start; at+shortest < end; {
		word := wordAt(src, at)
		here, next := &m.seen[hash(word)], &m.seen[hash(word>>8)]
		first, second := int(*here), int(*next)
		*here, *next = uint32(at), uint32(at+1)
		distance := maxDistance + 1
		switch {
		case uint32((wordAt(src, at-headerDistance)^word)>>8) == 0:
			at, distance = at+1, headerDistance
		case uint32(wordAt(src, first)^word) == 0:
			distance = at - first
		case uint32(wordAt(src, second)^word>>8) == 0:
			at, distance = at+1, at+1-second
		}
		if distance > maxDistance {
			at += 2 + (at-quietSince)>>(skipShift&63)
			continue
		}
		to := matchEnd(src, at+shortest, end, distance)
		m.addBackwards(at, to, distance)
		at, quietSince = to, to
	}
}

// sameBytes returns a bit for each byte that a and b have in common.
func sameBytes(a, b *[stripe]byte) uint64 {
	return ^(differing(a[0:], b[0:]) | differing(a[8:], b[8:])<<8 | differing(a[16:], b[16:])<<16 |
		differing(a[24:], b[24:])<<24 | differing(a[32:], b[32:])<<32 | differing(a[40:], b[40:])<<40 |
		differing(a[48:], b[48:])<<48 | differing(a[56:], b[56:])<<56)
}

// differing returns a bit for each of the first eight bytes that differs.
func differing(a, b []byte) uint64 {
	const sevenBits, gather = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	x := binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b)
	return (x&sevenBits + sevenBits | x) &^ sevenBits * gather >> 56
}
