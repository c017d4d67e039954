package squeeze

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/huff0"
)

// A sequence is some literal bytes and then a match.
type sequence struct {
	literals, length uint32
	// offset is as the format has it: up to 3 it picks a recent distance, and
	// above that it is 3 more than the distance.
	offset uint32
	codes  codes
}

// codes are what the entropy coders make of a sequence.
type codes struct {
	literals, length, offset uint8
	// extraBits is how many bits the three need besides.
	extraBits uint8
}

// sequences collects the matches of one block, and encodes the block.
type sequences struct {
	list  []sequence
	count int
	// covered is where the last match ends.
	covered int
	// recent has the distances that a decoder remembers, the latest first.
	recent [3]int

	literals, lengths, offsets table
	huffman                    huff0.Scratch
}

func (s *sequences) reset() {
	s.list = slices.Grow(s.list[:0], maxBlockBytes/leastMatch)[:maxBlockBytes/leastMatch]
	s.count, s.covered, s.recent = 0, 0, [3]int{1, 4, 8}
}

const repeatOffset = 1

// add appends a match. Matches come in order, and do not overlap.
func (s *sequences) add(at, length, distance int) {
	literals, r := at-s.covered, &s.recent
	// Without literals the last distance cannot be repeated, and the others move up.
	offset, skipped := distance+len(r), 1-min(literals, 1)
	switch {
	case distance == r[0] && literals > 0:
		offset = repeatOffset
	case distance == r[1]:
		offset, r[0], r[1] = 2-skipped, distance, r[0]
	default:
		if distance == r[2] {
			offset = 3 - skipped
		}
		r[0], r[1], r[2] = distance, r[0], r[1]
	}
	s.list[s.count] = sequence{literals: uint32(literals), length: uint32(length), offset: uint32(offset)}
	s.count, s.covered = s.count+1, at+length
}

// extend is add, but lengthens the last match if this one continues it.
func (s *sequences) extend(at, length, distance int) {
	if at != s.covered || distance != s.recent[0] || s.count == 0 {
		s.add(at, length, distance)
		return
	}
	s.list[s.count-1].length += uint32(length)
	s.covered += length
}

// addRuns appends a match for each run of set bits in starts, which has a bit
// for each byte from at on where leastMatch equal bytes begin.
func (s *sequences) addRuns(at, distance int, starts uint64) {
	if starts == 0 {
		return
	}
	first, last := starts&^(starts<<1), starts&^(starts>>1)
	begin := bits.TrailingZeros64(first)
	end := bits.TrailingZeros64(last) + leastMatch
	s.extend(at+begin, end-begin, distance)
	list, count := s.list, s.count
	for first &= first - 1; first != 0; first &= first - 1 {
		last &= last - 1
		begin = bits.TrailingZeros64(first)
		literals := begin - end
		end = bits.TrailingZeros64(last) + leastMatch
		list[count] = sequence{literals: uint32(literals), length: uint32(end - begin), offset: repeatOffset}
		count++
	}
	s.count, s.covered = count, at+end
}

// appendBlock appends the body of a compressed block. dst must have room for
// all of src and Slack, and src must have Slack.
func (s *sequences) appendBlock(dst, src []byte, opaque bool) []byte {
	const rawLiterals, headerSize = 3 << 2, 3 // with a size of 20 bits
	start := len(dst) + headerSize
	size := s.gather(dst[start:cap(dst)], src)
	if coded := s.codeLiterals(dst[start:start+size], opaque); coded != nil {
		const codedLiterals = 3<<2 | 2 // in four streams, with two sizes of 18 bits
		header := uint64(len(coded))<<22 | uint64(size)<<4 | codedLiterals
		dst = append(append(binary.LittleEndian.AppendUint32(dst, uint32(header)), byte(header>>32)), coded...)
	} else {
		dst = append24(dst, size<<4|rawLiterals)[:start+size]
	}

	switch count := s.count; {
	case count == 0:
		return append(dst, 0)
	case count < 0x80:
		dst = append(dst, byte(count))
	case count < 0x7f00:
		dst = append(dst, byte(count>>8|0x80), byte(count))
	default:
		dst = binary.LittleEndian.AppendUint16(append(dst, 0xff), uint16(count-0x7f00))
	}
	const threeOwnTables = 2<<6 | 2<<4 | 2<<2
	dst = s.lengths.build(s.offsets.build(s.literals.build(append(dst, threeOwnTables))))
	return s.appendBits(dst)
}

// codeLiterals returns the literals in a Huffman code, or nil if that gains little.
func (s *sequences) codeLiterals(literals []byte, opaque bool) []byte {
	const leastWorthATable = 64
	if opaque || len(literals) < leastWorthATable {
		return nil
	}
	s.huffman.Reuse, s.huffman.WantLogLess = huff0.ReusePolicyNone, 5
	coded, _, err := huff0.Compress4X(literals, &s.huffman)
	if err != nil {
		return nil
	}
	return coded
}

// gather copies the literals, counts the codes, and returns the literals' size.
func (s *sequences) gather(literals, src []byte) int {
	const short = 48
	padded := src[:len(src)+Slack]
	from, to := 0, 0
	list := s.list[:s.count]
	for i := range list {
		q := &list[i]
		size := int(q.literals)
		if size <= short {
			*(*[short]byte)(literals[to:]) = [short]byte(padded[from:])
		} else {
			copy(literals[to:], padded[from:from+size])
		}
		from, to = from+size+int(q.length), to+size
		ll, ml, of := literalsCode(q.literals)%maxCodes, lengthCode(q.length-leastMatch)%maxCodes, offsetCode(q.offset)%maxCodes
		q.codes = codes{ll, ml, of, literalsExtraBits[ll] + lengthExtraBits[ml] + of}
		s.literals.counts[ll]++
		s.lengths.counts[ml]++
		s.offsets.counts[of]++
	}
	return to + copy(literals[to:], src[from:])
}

// appendBits appends the sequences, last first, as a decoder reads backwards.
func (s *sequences) appendBits(dst []byte) []byte {
	const maxSequenceBytes = 10
	dst = slices.Grow(dst, (s.count+2)*maxSequenceBytes)
	out, at := dst[:cap(dst)], len(dst)
	list := s.list[:s.count]
	last := &list[len(list)-1]
	literalsState, lengthState, offsetState := s.literals.start(last.codes.literals), s.lengths.start(last.codes.length), s.offsets.start(last.codes.offset)
	w, at := bitWriter{}.put(last.literals, literalsExtraBits[last.codes.literals]).
		put(last.length-leastMatch, lengthExtraBits[last.codes.length]).put(last.offset, last.codes.offset).flush(out, at)
	for i := len(list) - 2; i >= 0; i-- {
		q := &list[i]
		w, offsetState = s.offsets.step(w, offsetState, q.codes.offset)
		w, lengthState = s.lengths.step(w, lengthState, q.codes.length)
		w, literalsState = s.literals.step(w, literalsState, q.codes.literals)
		// Most sequences lie within a header, and have no extra bits.
		if q.codes.extraBits != 0 {
			w, at = w.flush(out, at)
			w = w.put(q.literals, literalsExtraBits[q.codes.literals%maxCodes])
			w = w.put(q.length-leastMatch, lengthExtraBits[q.codes.length%maxCodes]).put(q.offset, q.codes.offset)
		}
		w, at = w.flush(out, at)
	}
	const endMark = 1
	w = w.put(lengthState, tableLog).put(offsetState, tableLog).put(literalsState, tableLog)
	return w.put(endMark, 1).close(out, at)
}

// The codes of RFC 8878, section 3.1.1.3.2.1.1. Each stands for a range of
// values that begins at a multiple of its size, so the extra bits are the
// value's own low bits.
const (
	literalsCodes = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f" +
		"\x10\x10\x11\x11\x12\x12\x13\x13\x14\x14\x14\x14\x15\x15\x15\x15" +
		"\x16\x16\x16\x16\x16\x16\x16\x16\x17\x17\x17\x17\x17\x17\x17\x17" +
		"\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18\x18"
	lengthCodes = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f" +
		"\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f" +
		"\x20\x20\x21\x21\x22\x22\x23\x23\x24\x24\x24\x24\x25\x25\x25\x25" +
		"\x26\x26\x26\x26\x26\x26\x26\x26\x27\x27\x27\x27\x27\x27\x27\x27" +
		"\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28\x28" +
		"\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29\x29" +
		"\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a" +
		"\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a\x2a"
)

var (
	literalsExtraBits = [maxCodes]uint8{16: 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
	lengthExtraBits   = [maxCodes]uint8{32: 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
)

func literalsCode(size uint32) uint8 {
	if size < uint32(len(literalsCodes)) {
		return literalsCodes[size]
	}
	return uint8(bits.Len32(size)) + 18
}

// lengthCode takes a match's length less leastMatch.
func lengthCode(length uint32) uint8 {
	if length < uint32(len(lengthCodes)) {
		return lengthCodes[length]
	}
	return uint8(bits.Len32(length)) + 35
}

func offsetCode(offset uint32) uint8 { return uint8(bits.Len32(offset|1)) - 1 }
