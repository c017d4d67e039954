package decompress

import "encoding/binary"

// A bitReader reads zeros past the end of its data, so that a caller can parse
// a whole item and then ask once whether it was all there.
type bitReader struct {
	data []byte
	at   int // in bits
}

func (b *bitReader) overrun() bool { return b.at > 8*len(b.data) }

func (b *bitReader) align() { b.at = (b.at + 7) &^ 7 }

// peek returns at least 57 bits.
func (b *bitReader) peek() uint64 {
	rest := b.data[min(b.at>>3, len(b.data)):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.LittleEndian.Uint64(rest) >> (b.at & 7)
}

func (b *bitReader) take(count int) int {
	value := b.peek() & (1<<count - 1)
	b.at += count
	return int(value)
}

// symbol consumes a code with its extra bits, and returns what they stand for.
func (b *bitReader) symbol(table []entry, rootBits int) (entry, int) {
	bits := b.peek()
	e := table[bits&(1<<rootBits-1)]
	if e&isLink != 0 {
		bits >>= rootBits
		b.at += rootBits
		e = table[e.follow(bits)]
	}
	b.at += int(e.width())
	return e, e.value(bits)
}
