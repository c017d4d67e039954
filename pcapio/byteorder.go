package pcapio

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A byteOrder has methods that inline, unlike those of binary.ByteOrder.
type byteOrder struct{ big bool }

// These type arguments make the compiler build a loop once for each byte order. The
// loop tells them apart by their lengths, which are constants.
type (
	littleEndian [0]byte
	bigEndian    [1]byte
)

func (s *Section) order() byteOrder        { return byteOrder{s.BigEndian} }
func (o byteOrder) uint16(b []byte) uint16 { return o.swap16(binary.LittleEndian.Uint16(b)) }
func (o byteOrder) uint32(b []byte) uint32 { return o.swap32(binary.LittleEndian.Uint32(b)) }

func (o byteOrder) uint64(b []byte) uint64 {
	if o.big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

func (o byteOrder) put32(b []byte, v uint32) { binary.LittleEndian.PutUint32(b, o.swap32(v)) }

func (o byteOrder) append32(dst []byte, v uint32) []byte {
	return binary.LittleEndian.AppendUint32(dst, o.swap32(v))
}

func (o byteOrder) append64(dst []byte, v uint64) []byte {
	if o.big {
		return binary.BigEndian.AppendUint64(dst, v)
	}
	return binary.LittleEndian.AppendUint64(dst, v)
}

// appendPair appends two 16-bit numbers. In both formats they always come in pairs.
func (o byteOrder) appendPair(dst []byte, first, second uint16) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(o.swap16(first))|uint32(o.swap16(second))<<16)
}

func (o byteOrder) swap16(v uint16) uint16 {
	if o.big {
		return bits.ReverseBytes16(v)
	}
	return v
}

func (o byteOrder) swap32(v uint32) uint32 {
	if o.big {
		return bits.ReverseBytes32(v)
	}
	return v
}

// ticks reads a pcapng time, which is two words with the high one first.
func (o byteOrder) ticks(b []byte) uint64 {
	return uint64(o.uint32(b))<<32 | uint64(o.uint32(b[4:]))
}

func (o byteOrder) appendTicks(dst []byte, ticks uint64) []byte {
	return o.append32(o.append32(dst, uint32(ticks>>32)), uint32(ticks))
}

// integerFields locates adjacent integers in a value: count of them, each of width
// bytes, after skip bytes.
type integerFields struct{ skip, width, count int }

func (n integerFields) swap(value []byte) {
	for at := n.skip; n.count > 0 && at+n.width <= len(value); at, n.count = at+n.width, n.count-1 {
		slices.Reverse(value[at : at+n.width])
	}
}
