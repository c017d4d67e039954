//go:build !purego

package zstdenc

import (
	"sync"
	"unsafe"
)

// hasBMI2 asks the processor only once there is something to compress, since
// that is slow in a virtual machine.
var hasBMI2 = sync.OnceValue(askForBMI2)

func askForBMI2() bool

// shortValues is more than the payload of most packets.
const shortValues = 1 << 11

// shortCodes has what each short value adds to the codes of a sequence.
type shortCodes struct{ literals, lengths [shortValues]codes }

var theShortCodes = sync.OnceValue(func() *shortCodes {
	short := new(shortCodes)
	for value := range uint32(shortValues) {
		literals, length := literalsCode(value), lengthCode(value)
		short.literals[value] = codes{literals: literals, extraBits: literalsExtraBits[literals]}
		short.lengths[value] = codes{length: length, extraBits: lengthExtraBits[length]}
	}
	return short
})

//go:noescape
func matchHeadersBMI2(s *sequences, src unsafe.Pointer, at, end, sameKind, sameSize int) (distance int)

//go:noescape
func gatherBMI2(t *codeTables, literals, src *byte, list []sequence, short *shortCodes) (from, to int)

//go:noescape
func writeBitsBMI2(t *codeTables, s *bitsState, out *byte, list []sequence)

//go:noescape
func writeGroupsBMI2(s *bitsState, out *byte, literals []byte, codes *[256]uint64)

func (m *matcher) matchHeaders(at, end, sameKind, sameSize int) (distance int) {
	if m.native {
		return matchHeadersBMI2(&m.sequences, unsafe.Pointer(unsafe.SliceData(m.src)), at, end, sameKind, sameSize)
	}
	return m.matchHeadersPortably(at, end, sameKind, sameSize)
}

func (t *codeTables) gather(literals, src []byte, list []sequence) (from, to int) {
	if !hasBMI2() {
		return t.gatherPortably(literals, src, list)
	}
	return gatherBMI2(t, &literals[0], &src[0], list, theShortCodes())
}

func (t *codeTables) writeBits(s *bitsState, out []byte, list []sequence) {
	if hasBMI2() {
		writeBitsBMI2(t, s, &out[0], list)
	} else {
		t.writeBitsPortably(s, out, list)
	}
}

func writeGroups(w bitWriter, out []byte, at int, literals []byte, codes *[256]uint64) (bitWriter, int) {
	if !hasBMI2() {
		return writeGroupsPortably(w, out, at, literals, codes)
	}
	s := bitsState{pending: w.pending, count: uint64(w.count), at: uint64(at)}
	writeGroupsBMI2(&s, &out[0], literals, codes)
	return bitWriter{s.pending, uint8(s.count)}, int(s.at)
}
