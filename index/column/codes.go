package column

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Codes begin with a byte that says how they are written. Bytes fill from their
// lowest bit.
//
//	0 to 63    Exp-Golomb of this order k: with n = bits.Len(code >> k), n zero
//	           bits, a one, and the low k+max(n-1, 0) bits of the code
//	64 to 128  each in a fixed width, of 64 bits less than this
const fixedWidth = 64

// bestCoding returns the first byte that gives the shortest codes, and their size in bits.
func bestCoding(codes []uint64) (best, least int) {
	var union uint64
	for _, code := range codes {
		union |= code
	}
	if union == 0 {
		return fixedWidth, 0
	}
	// Two tables let the processor overlap the increments of codes of equal length.
	var ofLength [2][128]uint32
	for i, code := range codes {
		ofLength[i&1][length(code)&127]++
	}
	longest := bits.Len64(union)
	best, least = fixedWidth+longest, longest*len(codes)
	// Each code takes k bits, and then one more, or two for each that it is longer.
	longer, excess := 0, 0
	for k := longest - 1; k >= 0; k-- {
		longer += int(ofLength[0][k+1] + ofLength[1][k+1])
		excess += longer
		if size := (k+1)*len(codes) - longer + 2*excess; size < least || size == least && best < fixedWidth {
			best, least = k, size
		}
	}
	return best, least
}

// length is bits.Len64.
func length(code uint64) int {
	if code>>52 != 0 {
		return bits.Len64(code)
	}
	return shortLength(code)
}

// shortLength is length for a code of up to 52 bits. It goes by a float's exponent,
// which some processors find several times as fast as a bit scan.
func shortLength(code uint64) int {
	return int(math.Float64bits(float64(int64(2*code+1)))>>52) - 1023
}

func appendCodes(dst []byte, codes []uint64) []byte {
	k, size := bestCoding(codes)
	dst = append(dst, byte(k))
	if size == 0 {
		return dst
	}
	end := len(dst) + (size+7)/8
	out := slices.Grow(dst, end+8-len(dst))[:end+8]
	w := bitWriter{at: len(dst)}
	if k < fixedWidth {
		w.putGolomb(out, codes, k)
	} else {
		w.putFixed(out, codes, k-fixedWidth)
	}
	return out[:end]
}

func (w bitWriter) putFixed(out []byte, codes []uint64, width int) {
	if width > maxPut {
		for _, code := range codes {
			w = w.putWide(out, code, width)
		}
		return
	}
	for _, code := range codes {
		w = w.put(out, code, width)
	}
}

func (w bitWriter) putGolomb(out []byte, codes []uint64, k int) {
	for len(codes) > 0 {
		// This loop calls nothing, so that its values stay in registers.
		for ; len(codes) > 0 && (codes[0]|1<<(k&63))>>(maxPut/2-1) == 0; codes = codes[1:] {
			high := codes[0] >> (k & 63)
			zeros, width := shortLength(high), k+shortLength(high>>1)
			w = w.put(out, (codes[0]&(1<<(width&63)-1)<<1|1)<<(zeros&63), zeros+width+1)
		}
		if len(codes) > 0 {
			zeros := length(codes[0] >> (k & 63))
			width := (k + max(zeros-1, 0)) & 63
			w, codes = w.putWide(out, 0, zeros).putWide(out, codes[0]&(1<<width-1)<<1|1, width+1), codes[1:]
		}
	}
}

// A bitWriter is passed by value, so that it stays in registers.
type bitWriter struct {
	pending uint64
	count   int // how many bits are pending, at most 7
	at      int // the byte that they go to
}

// maxPut is the most bits that put takes.
const maxPut = 56

// put stores a whole word, so out must have room for that.
func (w bitWriter) put(out []byte, value uint64, size int) bitWriter {
	pending, count := w.pending|value<<(w.count&7), w.count+size
	binary.LittleEndian.PutUint64(out[w.at:], pending)
	return bitWriter{pending >> (count & 56), count & 7, w.at + count>>3}
}

func (w bitWriter) putWide(out []byte, value uint64, size int) bitWriter {
	return w.put(out, value&math.MaxUint32, min(size, 32)).put(out, value>>32, max(size-32, 0))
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
		end = decodeFixed(codes, src, k-fixedWidth)
	default:
		end = decodeGolomb(codes, src, k)
	}
	if end > 8*len(src) {
		return nil, ErrMalformed
	}
	return src[(end+7)/8:], nil
}

// decodeFixed returns the bit at which the codes end.
func decodeFixed(codes []uint64, src []byte, width int) (at int) {
	mask := uint64(1)<<width - 1
	for ; len(codes) > 0 && width <= maxPut && at>>3+8 <= len(src); codes, at = codes[1:], at+width {
		codes[0] = binary.LittleEndian.Uint64(src[at>>3:]) >> (at & 7) & mask
	}
	for i := range codes {
		codes[i], at = peek(src, at)&mask, at+width
	}
	return at
}

// decodeGolomb returns the bit at which the codes end, which is past the end of
// src if they are malformed.
func decodeGolomb(codes []uint64, src []byte, k int) (at int) {
	for len(codes) > 0 {
		// As many codes as lie whole in one word are taken from it.
		word, left := peek(src, at), 64
		for len(codes) > 0 {
			zeros := bits.TrailingZeros64(word)
			some := min(zeros, 1)
			width := k + zeros - some
			size := zeros + 1 + width
			if size >= left {
				break
			}
			codes[0] = word>>((zeros+1)&63)&(1<<(width&63)-1) | uint64(some)<<(width&63)
			codes, word, left = codes[1:], word>>(size&63), left-size
		}
		at += 64 - left
		if left < 64 {
			continue
		}
		zeros := bits.TrailingZeros64(word)
		if zeros+k > 64 || word == 0 && peek(src, at+64)&1 == 0 {
			return math.MaxInt
		}
		width := (k + max(zeros-1, 0)) & 63
		codes[0] = peek(src, at+zeros+1)&(1<<width-1) | uint64(min(zeros, 1))<<width
		codes, at = codes[1:], at+zeros+1+width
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
