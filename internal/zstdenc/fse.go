package zstdenc

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// tableLog is that of the tables that are built for a block, and the largest.
	tableLog  = 8
	tableSize = 1 << tableLog
	maxCodes  = 64
)

// A table is a finite state entropy coder (RFC 8878, section 4.1) for one kind
// of code. Its states run from 1<<log to twice that.
type table struct {
	// counts is filled by the caller, and emptied by build.
	counts [maxCodes]uint32
	codes  [maxCodes]struct {
		// bitsDelta plus a state has, from bit 16 up, how many bits a step writes.
		bitsDelta uint32
		// statesDelta plus what a step leaves of a state is a place in states.
		statesDelta uint32
	}
	states [tableSize]uint16
	log    uint8
}

// build fits the table to the counts, and appends its description.
func (t *table) build(dst []byte) []byte {
	shares := t.shares()
	clear(t.counts[:])
	t.spread(tableLog, shares[:])
	return appendShares(dst, shares[:])
}

// spread gives each code its share of 1<<log states, in the order that a decoder does.
func (t *table) spread(log uint8, shares []int) {
	t.log = log
	size := 1 << log
	// Rare codes have the last states, and the others are scattered over the rest.
	var owners [tableSize]uint8
	scattered := size
	for code, share := range shares {
		if share == rare {
			scattered--
			owners[scattered] = uint8(code)
		}
	}
	var next [maxCodes]int
	place, step, total := 0, size/2+size/8+3, 0
	for code, share := range shares {
		for range share {
			owners[uint8(place)] = uint8(code)
			for place = (place + step) & (size - 1); place >= scattered; {
				place = (place + step) & (size - 1)
			}
		}
		if share == rare {
			share = 1
		}
		maxBits := int(log) + 1 - bits.Len(uint(share-1)|1)
		t.codes[code].bitsDelta = uint32(maxBits<<16 - share<<max(maxBits, 0))
		t.codes[code].statesDelta = uint32(total - share)
		next[code] = total
		total += share
	}
	for state, code := range owners[:size] {
		t.states[next[code]] = uint16(size + state)
		next[code]++
	}
}

// shares returns the normalised counts: how many of the table's states each code gets.
func (t *table) shares() (shares [maxCodes]int) {
	// A table must have two codes or more.
	t.counts[0], t.counts[1] = max(t.counts[0], 1), max(t.counts[1], 1)
	total, left := 0, tableSize
	for _, count := range t.counts {
		total += int(count)
	}
	for code, count := range t.counts {
		if count > 0 {
			shares[code] = max((int(count)*tableSize+total/2)/total, 1)
			left -= shares[code]
		}
	}
	for left != 0 {
		step := max(left, -1)
		shares[slices.Index(shares[:], slices.Max(shares[:]))] += step
		left -= step
	}
	return shares
}

func appendShares(dst []byte, shares []int) []byte {
	dst = slices.Grow(dst, 2*maxCodes+8)
	out := dst[:cap(dst)]
	at := len(dst)
	const leastLog = 5
	w := bitWriter{}.put(tableLog-leastLog, 4)
	for code, left := 0, tableSize; left > 0; code++ {
		// A value is at most left+1, and the smallest ones take a bit less.
		value := shares[code] + 1
		width := bits.Len(uint(left + 1))
		switch short := 1<<width - 1 - (left + 1); {
		case value < short:
			width--
		case value >= 1<<(width-1):
			value += short
		}
		w = w.put(uint32(value), uint8(width))
		left -= shares[code]
		// A zero is followed by how many more there are, three at a time.
		for more := shares[code] == 0; more; {
			zeros := uint32(0)
			for ; zeros < 3 && shares[code+1] == 0; code++ {
				zeros++
			}
			w = w.put(zeros, 2)
			more = zeros == 3
		}
		w, at = w.flush(out, at)
	}
	return w.close(out, at)
}

// start returns a state in which a decoder yields the code.
func (t *table) start(code uint8) uint32 {
	_, state := t.step(bitWriter{}, 1<<t.log, code)
	return state
}

// step moves to a state that yields the code, and writes the bits that lead a decoder back.
func (t *table) step(w bitWriter, state uint32, code uint8) (bitWriter, uint32) {
	c := t.codes[code%maxCodes]
	size := uint8((state+c.bitsDelta)>>16) & 31
	return w.put(state, size), uint32(t.states[uint8(state>>size+c.statesDelta)])
}

// A bitWriter holds bits until they fill bytes, lowest first. It is passed by
// value, so that it stays in registers.
type bitWriter struct {
	pending uint64
	count   uint8
}

// put adds up to 31 low bits of a value. At most 56 may be put between flushes.
func (w bitWriter) put(value uint32, size uint8) bitWriter {
	return bitWriter{w.pending | uint64(value&(1<<(size%32)-1))<<(w.count&63), w.count + size}
}

// flush stores the whole bytes at a place that has room for eight.
func (w bitWriter) flush(out []byte, at int) (bitWriter, int) {
	binary.LittleEndian.PutUint64(out[at:], w.pending)
	return bitWriter{w.pending >> (w.count & 56), w.count & 7}, at + int(w.count/8)
}

// close stores all bits, and returns out up to the last.
func (w bitWriter) close(out []byte, at int) []byte {
	w.flush(out, at)
	return out[:at+int(w.count+7)/8]
}
