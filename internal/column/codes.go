package column

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Codes begin with a byte that says how they are written. Bytes fill from their
// lowest bit.
//
//	0 to 63    Exp-Golomb of this order k: with n = bits.Len(code >> k), n zero
//	           bits, a one, and the low k+max(n-1, 0) bits of the code
//	64 to 128  each in a fixed width, of 64 bits less than this
const fixedWidth = 64

// bestCoding returns the first byte that gives the shortest codes.
func bestCoding(codes []uint64) int {
	var ofLength [65]int
	var union uint64
	for _, code := range codes {
		ofLength[bits.Len64(code)]++
		union |= code
	}
	longest := bits.Len64(union)
	best, least := fixedWidth+longest, longest*len(codes)
	for k := range longest {
		size := 0
		for length, count := range ofLength[:longest+1] {
			size += count * (k + max(1, 2*(length-k)))
		}
		if size < least {
			best, least = k, size
		}
	}
	return best
}

func appendCodes(dst []byte, codes []uint64) []byte {
	k := bestCoding(codes)
	w := bitWriter{bytes: append(dst, byte(k))}
	if k == fixedWidth {
		return w.bytes
	}
	for _, code := range codes {
		if k > fixedWidth {
			w.putWide(code, k-fixedWidth)
			continue
		}
		zeros := bits.Len64(code >> (k & 63))
		width := (k + max(zeros-1, 0)) & 63
		marked := code&(1<<width-1)<<1 | 1
		if size := zeros + 1 + width; size <= 32 {
			w.put(marked<<(zeros&63), size)
		} else {
			w.putWide(0, zeros)
			w.putWide(marked, width+1)
		}
	}
	for ; w.count > 0; w.count -= 8 {
		w.bytes, w.pending = append(w.bytes, byte(w.pending)), w.pending>>8
	}
	return w.bytes
}

type bitWriter struct {
	bytes   []byte
	pending uint64
	count   int // of pending bits; under 32
}

// put takes at most 32 bits.
func (w *bitWriter) put(value uint64, size int) {
	w.pending |= value << (w.count & 31)
	if w.count += size; w.count >= 32 {
		w.bytes = binary.LittleEndian.AppendUint32(w.bytes, uint32(w.pending))
		w.pending, w.count = w.pending>>32, w.count-32
	}
}

func (w *bitWriter) putWide(value uint64, size int) {
	w.put(value&math.MaxUint32, min(size, 32))
	w.put(value>>32, max(size-32, 0))
}

func decodeCodes(codes []uint64, src []byte) (rest []byte, err error) {
	if len(src) == 0 || src[0] > fixedWidth+64 {
		return nil, ErrMalformed
	}
	k, src := int(src[0]), src[1:]
	var end int
	switch {
	case k == fixedWidth:
		clear(codes)
	case k > fixedWidth:
		for i := range codes {
			codes[i], end = peek(src, end)&(1<<(k-fixedWidth)-1), end+k-fixedWidth
		}
	default:
		end = decodeGolomb(codes, src, k)
	}
	if end > 8*len(src) {
		return nil, ErrMalformed
	}
	return src[(end+7)/8:], nil
}

// decodeGolomb returns the bit at which the codes end, which is past the end of
// src if they are malformed.
func decodeGolomb(codes []uint64, src []byte, k int) (at int) {
	for i := range codes {
		word := peek(src, at)
		zeros := bits.TrailingZeros64(word)
		if zeros+k > 64 || word == 0 && peek(src, at+64)&1 == 0 {
			return math.MaxInt
		}
		width := (k + max(zeros-1, 0)) & 63
		if at += zeros + 1; zeros+1+width <= 64 {
			word >>= zeros + 1
		} else {
			word = peek(src, at)
		}
		codes[i] = word&(1<<width-1) | uint64(min(zeros, 1))<<width
		at += width
	}
	return at
}

// peek returns the 64 bits from a position on, with zeros past the end.
func peek(src []byte, bit int) uint64 {
	tail, shift := src[min(bit/8, len(src)):], bit%8
	if len(tail) < 9 {
		var padded [9]byte
		copy(padded[:], tail)
		tail = padded[:]
	}
	return binary.LittleEndian.Uint64(tail)>>shift | uint64(tail[8])<<(64-shift)
}
