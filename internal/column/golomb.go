package column

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The code of order k for v, with n = bits.Len(v >> k), is n zero bits, a one,
// and the low k+max(n-1, 0) bits of v. Bytes fill from their lowest bit.

// allZero stands in place of the order when no codes follow.
const allZero = 64

// bestOrder returns the order that gives the shortest codes.
func bestOrder(codes []uint64) int {
	var ofLength [65]int
	var union uint64
	for _, code := range codes {
		ofLength[bits.Len64(code)]++
		union |= code
	}
	best, least, longest := allZero, math.MaxInt, bits.Len64(union)
	for k := 0; union != 0 && k <= min(longest, 63); k++ {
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
	k := bestOrder(codes)
	w := bitWriter{bytes: append(dst, byte(k))}
	if k == allZero {
		return w.bytes
	}
	for _, code := range codes {
		zeros := bits.Len64(code >> k)
		width := k + max(zeros-1, 0)
		low := code & (1<<width - 1)
		if size := zeros + 1 + width; size <= 32 {
			w.put((low<<1|1)<<zeros, size)
			continue
		}
		w.putWide(0, zeros)
		w.putWide(low<<1|1, width+1)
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
	if len(src) == 0 || src[0] > allZero {
		return nil, ErrMalformed
	}
	k, src := int(src[0]), src[1:]
	if k == allZero {
		clear(codes)
		return src, nil
	}
	at := 0
	for i := range codes {
		word := peek(src, at)
		zeros := bits.TrailingZeros64(word)
		if zeros+k > 64 || word == 0 && peek(src, at+64)&1 == 0 {
			return nil, ErrMalformed
		}
		width := k + max(zeros-1, 0)
		if at += zeros + 1; zeros+1+width <= 64 {
			word >>= zeros + 1
		} else {
			word = peek(src, at)
		}
		codes[i] = word&(1<<width-1) | uint64(min(zeros, 1))<<width
		at += width
	}
	if at > 8*len(src) {
		return nil, ErrMalformed
	}
	return src[(at+7)/8:], nil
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
