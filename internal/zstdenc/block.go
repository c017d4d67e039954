package zstdenc

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A blockEncoder turns content and its sequences into a compressed block.
type blockEncoder struct {
	tables  codeTables
	huffman huffman
}

// codeTables are the entropy coders of a block's sequences. The assembly knows
// their layout.
type codeTables struct {
	literals, lengths, offsets table
}

// append appends the body of a compressed block. dst must have room for all of
// src and Slack, and src must have Slack. It uses up the sequences.
func (b *blockEncoder) append(dst, src []byte, list []sequence, opaque bool) []byte {
	const rawLiterals, headerSize = 3 << 2, 3 // with a size of 20 bits
	start := len(dst) + headerSize
	literals := dst[start : start+len(src)+Slack]
	from, size := b.tables.gather(literals, src[:len(src)+Slack], list)
	size += copy(literals[size:], src[from:])
	var coded []byte
	if !opaque || size < len(src)-len(src)/4 {
		coded = b.huffman.encode(literals[:size])
	}
	if coded != nil {
		const codedLiterals = 3<<2 | 2 // in four streams, with two sizes of 18 bits
		header := uint64(len(coded))<<22 | uint64(size)<<4 | codedLiterals
		dst = append(append(binary.LittleEndian.AppendUint32(dst, uint32(header)), byte(header>>32)), coded...)
	} else {
		dst = append24(dst, size<<4|rawLiterals)[:start+size]
	}

	switch count := len(list); {
	case count == 0:
		return append(dst, 0)
	case count < 0x80:
		dst = append(dst, byte(count))
	case count < 0x7f00:
		dst = append(dst, byte(count>>8|0x80), byte(count))
	default:
		dst = binary.LittleEndian.AppendUint16(append(dst, 0xff), uint16(count-0x7f00))
	}
	const threePredefinedTables, threeOwnTables = 0, 2<<6 | 2<<4 | 2<<2
	t := &b.tables
	if len(list) < leastForOwnTables {
		clear(t.literals.counts[:])
		clear(t.lengths.counts[:])
		clear(t.offsets.counts[:])
		return predefinedTables().appendBits(append(dst, threePredefinedTables), list)
	}
	dst = t.lengths.build(t.offsets.build(t.literals.build(append(dst, threeOwnTables))))
	return t.appendBits(dst, list)
}

// gatherPortably copies the literals in front of each match, and sets and counts
// the codes. It returns how far it got in src and in literals.
func (t *codeTables) gatherPortably(literals, src []byte, list []sequence) (from, to int) {
	const short = 16
	for i := range list {
		seq := &list[i]
		size := int(seq.literals)
		if size <= short {
			*(*[short]byte)(literals[to:]) = [short]byte(src[from:])
		} else {
			copy(literals[to:], src[from:from+size])
		}
		from, to = from+size+int(seq.length), to+size
		ll, ml, of := literalsCode(seq.literals)%maxCodes, lengthCode(seq.length-leastMatch)%maxCodes, offsetCode(seq.offset)%maxCodes
		extra := bitWriter{}.put(seq.literals, literalsExtraBits[ll]).put(seq.length-leastMatch, lengthExtraBits[ml]).put(seq.offset, of)
		seq.literals, seq.length, seq.codes = uint32(extra.pending), uint32(extra.pending>>32), codes{extra.count, ll, ml, of}
		t.literals.counts[ll]++
		t.lengths.counts[ml]++
		t.offsets.counts[of]++
	}
	return from, to
}

// A bitsState is a stream of sequences being written. The assembly knows its layout.
type bitsState struct {
	pending, count, at       uint64
	literals, length, offset uint64
}

// appendBits appends the sequences, last first, as a decoder reads backwards.
func (t *codeTables) appendBits(dst []byte, list []sequence) []byte {
	const maxSequenceBytes = 11
	dst = slices.Grow(dst, (len(list)+2)*maxSequenceBytes)
	out, last := dst[:cap(dst)], &list[len(list)-1]
	w, at := bitWriter{}.putExtra(last).flush(out, len(dst))
	s := bitsState{
		w.pending, uint64(w.count), uint64(at),
		uint64(t.literals.start(last.codes.literals)), uint64(t.lengths.start(last.codes.length)), uint64(t.offsets.start(last.codes.offset)),
	}
	t.writeBits(&s, out, list[:len(list)-1])
	const endMark = 1
	w = bitWriter{s.pending, uint8(s.count)}.put(uint32(s.length), t.lengths.log).put(uint32(s.offset), t.offsets.log).put(uint32(s.literals), t.literals.log)
	return w.put(endMark, 1).close(out, int(s.at))
}

func (w bitWriter) putExtra(seq *sequence) bitWriter {
	return bitWriter{w.pending | (uint64(seq.literals)|uint64(seq.length)<<32)<<(w.count&63), w.count + seq.codes.extraBits}
}

func (t *codeTables) writeBitsPortably(s *bitsState, out []byte, list []sequence) {
	w, at := bitWriter{s.pending, uint8(s.count)}, int(s.at)
	literals, length, offset := uint32(s.literals), uint32(s.length), uint32(s.offset)
	for i := len(list) - 1; i >= 0; i-- {
		seq := &list[i]
		w, offset = t.offsets.step(w, offset, seq.codes.offset)
		w, length = t.lengths.step(w, length, seq.codes.length)
		w, literals = t.literals.step(w, literals, seq.codes.literals)
		if seq.codes.extraBits > 32 {
			w, at = w.flush(out, at)
		}
		w, at = w.putExtra(seq).flush(out, at)
	}
	*s = bitsState{w.pending, uint64(w.count), uint64(at), uint64(literals), uint64(length), uint64(offset)}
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

// The code of a larger value is its length in bits, plus a bias.
const literalsCodeBias, lengthCodeBias = 18, 35

var (
	literalsExtraBits = [maxCodes]uint8{16: 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
	lengthExtraBits   = [maxCodes]uint8{32: 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
)

func literalsCode(size uint32) uint8 {
	if size < uint32(len(literalsCodes)) {
		return literalsCodes[size]
	}
	return uint8(bits.Len32(size)) + literalsCodeBias
}

// lengthCode takes a match's length less leastMatch.
func lengthCode(length uint32) uint8 {
	if length < uint32(len(lengthCodes)) {
		return lengthCodes[length]
	}
	return uint8(bits.Len32(length)) + lengthCodeBias
}

func offsetCode(offset uint32) uint8 { return uint8(bits.Len32(offset|1)) - 1 }
