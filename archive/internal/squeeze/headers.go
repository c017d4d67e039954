package squeeze

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Slack is how much capacity AppendHeaders needs beyond the length of its
// content, so that it can read whole words.
const Slack = stripe + 16

const (
	// stripe is how many bytes are compared at once: one for each bit of a word.
	stripe          = 64
	leastMatch      = 3
	payloadHashBits = 10
	// leastRepeat is the size of the shortest payload that is looked up.
	leastRepeat = 32
)

// A Record describes the next bytes of a frame's content.
type Record struct {
	Size uint32
	// Headers is how many of the bytes are not payload.
	Headers uint16
	// Backward tells the two directions of a session apart.
	Backward bool
}

// AppendHeaders appends a frame of records whose payload is thought not to
// shrink, unless it is repeated whole. The records must add up to src.
func (e *Encoder) AppendHeaders(dst, src []byte, records []Record) []byte {
	if len(src) > mostBlockBytes || cap(src) < len(src)+Slack || !mostlyOpaque(src, records) {
		return e.Append(dst, src)
	}
	e.sequences.reset()
	e.match(src, records)
	start := len(dst)
	dst = appendFrameHeader(slices.Grow(dst, Bound(len(src))), src)
	block := len(dst) + blockHeaderSize
	dst = e.sequences.appendBlock(dst[:block], src)
	if e.sequences.count == 0 || len(dst)-block >= len(src) {
		return AppendRaw(dst[:start], src)
	}
	append24(dst[:block-blockHeaderSize], blockHeader(compressedBlock, len(dst)-block, true))
	return appendChecksum(dst, src)
}

func (e *Encoder) match(src []byte, records []Record) {
	clear(e.payloads[:])
	// forward and backward are where the last record of each direction begins.
	var forward, backward, at int
	for _, r := range records {
		model := forward
		if r.Backward {
			model, backward = backward, at
		} else {
			forward = at
		}
		payload, end := at+int(r.Headers), at+int(r.Size)
		if at > 0 {
			e.matchHeaders(src, at, payload, at-model)
		}
		if end-payload >= leastRepeat {
			e.matchPayload(src[:end], payload)
		}
		at = end
	}
}

// matchHeaders makes a match of each run of bytes from at to end that equals
// those offset bytes back.
func (e *Encoder) matchHeaders(src []byte, at, end, offset int) {
	padded := src[:len(src)+Slack]
	for end-at >= leastMatch {
		same := sameBytes((*[stripe]byte)(padded[at:]), (*[stripe]byte)(padded[at-offset:]))
		// A run that reaches the end of a stripe may go on, so it is measured apart.
		open := bits.LeadingZeros64(^same)
		if end-at < stripe {
			same, open = same&(1<<(end-at)-1), 0
		}
		same &= ^uint64(0) >> open
		e.sequences.addRuns(at, offset, same&(same>>1)&(same>>2))
		if at += stripe - open; open > 0 {
			length := open + commonPrefix(src[at+open:end], src[at+open-offset:])
			if length >= leastMatch {
				e.sequences.add(at, length, offset)
			}
			at += length
		}
	}
}

// matchPayload finds a retransmitted or mirrored payload, which ends src.
func (e *Encoder) matchPayload(src []byte, at int) {
	const multiplier = 0x9e3779b97f4a7c15
	// The very start is often the same in all records of a protocol.
	word := binary.LittleEndian.Uint64(src[at+leastRepeat-8:])
	slot := &e.payloads[word*multiplier>>(64-payloadHashBits)]
	earlier := int(*slot)
	*slot = uint32(at)
	if earlier == 0 {
		return
	}
	if length := commonPrefix(src[at:], src[earlier:]); length >= leastRepeat {
		e.sequences.add(at, length, at-earlier)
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
	const lowBits, gather = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	x := binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b)
	return (x&lowBits + lowBits | x) &^ lowBits * gather >> 56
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
