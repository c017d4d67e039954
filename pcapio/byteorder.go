package pcapio

import (
	"encoding/binary"
	"math/bits"
)

// A byteOrder has methods that inline, unlike those of binary.ByteOrder.
type byteOrder struct{ big bool }

// These stand for a byte order in a loop that is compiled once for each. Their
// lengths tell them apart, and are known to the compiler.
type (
	littleEndian [0]byte
	bigEndian    [1]byte
)

func (s *Section) order() byteOrder { return byteOrder{s.BigEndian} }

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

// appendPair appends two 16-bit numbers, which is how both formats use them.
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
