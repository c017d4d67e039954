package squeeze

import (
	"encoding/binary"
	"math/bits"
)

// Slack is how much capacity beyond its length spares a frame's content from
// being copied. The encoder reads whole words, and overwrites that room.
const Slack = stripe + 16

const (
	// stripe is how many bytes are compared at once: one for each bit of a word.
	stripe     = 64
	leastMatch = 3
	hashBits   = 13
	// leastRepeat is the size of the shortest opaque payload that is looked up.
	leastRepeat = 32
)

// A matcher finds the sequences of one block.
type matcher struct {
	sequences
	// seen has where some bytes of payload were last seen, by their hash.
	seen [1 << hashBits]uint32
}

// hash takes the first six bytes of a word.
func hash(word uint64) uint64 { return word << 16 * 0x9e3779b97f4a7c15 >> (64 - hashBits) }

func wordAt(src []byte, at int) uint64 { return binary.LittleEndian.Uint64(src[at : at+8]) }

func (m *matcher) match(src []byte, records []Record, opaque bool) {
	m.reset()
	clear(m.seen[:])
	var models [256]uint32 // where the last record of each kind begins
	at := 0
	for _, r := range records {
		payload, end, distance := at+int(r.Headers), at+int(r.Size), at-int(models[r.Kind])
		if at > 0 {
			m.matchHeaders(src, at, payload, distance)
		}
		if !opaque {
			m.search(src, payload, end, distance)
		} else if end-payload >= leastRepeat {
			m.matchRepeat(src[:end], payload)
		}
		models[r.Kind], at = uint32(at), end
	}
}

// matchHeaders makes a match of each run of bytes from at to end that equals
// those offset bytes back.
func (m *matcher) matchHeaders(src []byte, at, end, offset int) {
	padded := src[:len(src)+Slack]
	for end-at >= leastMatch {
		same := sameBytes((*[stripe]byte)(padded[at:]), (*[stripe]byte)(padded[at-offset:]))
		// A run that reaches the end of a stripe may go on, so it is measured apart.
		open := bits.LeadingZeros64(^same)
		if end-at < stripe {
			same, open = same&(1<<(end-at)-1), 0
		}
		same &= ^uint64(0) >> open
		m.addRuns(at, offset, same&(same>>1)&(same>>2))
		if at += stripe - open; open > 0 {
			length := open + commonPrefix(src[at+open:end], src[at+open-offset:])
			if length >= leastMatch {
				m.extend(at, length, offset)
			}
			at += length
		}
	}
}

// matchRepeat finds a retransmitted or mirrored payload, which ends src.
func (m *matcher) matchRepeat(src []byte, start int) {
	// The very start is often a header of its own.
	at := start + leastRepeat - 8
	word := wordAt(src, at)
	slot := &m.seen[hash(word)]
	earlier := int(*slot)
	if *slot = uint32(at); earlier != 0 && wordAt(src, earlier) == word {
		m.addBackwards(src, at, at+commonPrefix(src[at:], src[earlier:]), at-earlier)
	}
}

// addBackwards adds a match, with as many of the bytes before it as also match.
func (m *matcher) addBackwards(src []byte, at, end, distance int) {
	for at > max(m.covered, distance) && src[at-1] == src[at-1-distance] {
		at--
	}
	m.extend(at, end-at, distance)
}

// search takes matches in a payload as it comes upon them, in longer steps the
// longer it finds none. It prefers the distance to the model of its headers,
// which costs next to nothing to store.
func (m *matcher) search(src []byte, start, end, model int) {
	const shortest = 4
	padded := src[:len(src)+Slack]
	model = max(model, 1)
	for at, quietSince := max(start, 1), start; at+shortest < end; {
		word := wordAt(padded, at)
		here, next := &m.seen[hash(word)], &m.seen[hash(word>>8)]
		first, second := int(*here), int(*next)
		*here, *next = uint32(at), uint32(at+1)
		var distance int
		switch {
		case uint32((wordAt(padded, at-model)^word)>>8) == 0:
			at, distance = at+1, model
		case uint32(wordAt(padded, first)^word) == 0:
			distance = at - first
		case uint32(wordAt(padded, second)^word>>8) == 0:
			at, distance = at+1, at+1-second
		default:
			at += 2 + (at-quietSince)>>5
			continue
		}
		to := at + shortest
		for {
			differ := wordAt(padded, to) ^ wordAt(padded, to-distance)
			if to += bits.TrailingZeros64(differ) / 8; differ != 0 || to >= end {
				break
			}
		}
		to = min(to, end)
		m.addBackwards(src, at, to, distance)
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

// commonPrefix returns how many bytes of a equal those of b, which is no shorter.
func commonPrefix(a, b []byte) (n int) {
	for ; n+8 <= len(a); n += 8 {
		if x := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}
