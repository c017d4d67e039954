package pcapio

import (
	"encoding/binary"
	"math/bits"
)

// order is a byte order. Unlike those of binary.ByteOrder, its methods inline.
type order struct{ big bool }

func (s *Section) order() order { return order{s.BigEndian} }

func (o order) uint16(b []byte) uint16 { return o.swap16(binary.LittleEndian.Uint16(b)) }
func (o order) uint32(b []byte) uint32 { return o.swap32(binary.LittleEndian.Uint32(b)) }

func (o order) uint64(b []byte) uint64 {
	if o.big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

func (o order) put32(b []byte, v uint32) { binary.LittleEndian.PutUint32(b, o.swap32(v)) }

func (o order) append32(dst []byte, v uint32) []byte {
	return binary.LittleEndian.AppendUint32(dst, o.swap32(v))
}

func (o order) append64(dst []byte, v uint64) []byte {
	if o.big {
		return binary.BigEndian.AppendUint64(dst, v)
	}
	return binary.LittleEndian.AppendUint64(dst, v)
}

// appendPair appends two 16-bit numbers, which is how both formats use them.
func (o order) appendPair(dst []byte, first, second uint16) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(o.swap16(first))|uint32(o.swap16(second))<<16)
}

func (o order) swap16(v uint16) uint16 {
	if o.big {
		return bits.ReverseBytes16(v)
	}
	return v
}

func (o order) swap32(v uint32) uint32 {
	if o.big {
		return bits.ReverseBytes32(v)
	}
	return v
}
