package decompress

import (
	"math/bits"
	"sync"
)

const (
	maxCodeBits = 15
	// A root table is indexed by this many bits. A longer code goes on in a
	// subtable, which lies behind the root.
	literalBits  = 11
	distanceBits = 8
	// A subtable of 2^k entries serves at least k+1 codes, which bounds them all.
	literalEntries  = 1<<literalBits + (288/5+1)<<(maxCodeBits-literalBits)
	distanceEntries = 1<<distanceBits + (32/8)<<(maxCodeBits-distanceBits)
)

// An entry says all about a code, so that a symbol costs one load.
//
//	bits 0-5    the width of the code with its extra bits
//	bits 8-13   the width of the code alone; in a link, of the subtable's index
//	bits 16-30  a literal, the least length or distance, or a subtable's place
//
// The other bits are flags. A literal has literalBits in place of its code's
// width. That makes it the operand with which BEXTR gives the next index at once.
type entry uint32

const (
	isEnd     entry = 1 << 6
	isLink    entry = 1 << 7
	isUnusual entry = 1 << 14 // a link, the end of the block, or no valid code
	isLiteral entry = 1 << 31
)

func (e entry) width() uint     { return uint(e & 63) }
func (e entry) codeWidth() uint { return uint(e >> 8 & 63) }
func (e entry) base() int       { return int(e >> 16) }

// value adds the extra bits, given input that starts with the code.
func (e entry) value(input uint64) int {
	return e.base() + int(input&(1<<e.width()-1)>>e.codeWidth())
}

// follow returns the index that a link leads to, given the input after the root's bits.
func (e entry) follow(input uint64) int { return e.base() + int(input&(1<<e.codeWidth()-1)) }

// withCode completes a symbol's meaning with the width of its code.
func (e entry) withCode(width int) entry {
	if e&isLiteral != 0 {
		return e + entry(width)
	}
	return e + entry(width<<8+width)
}

// alphabets holds the entry of each symbol, without its code.
type alphabets struct {
	literals  [288]entry
	distances [32]entry
	lengths   [19]entry
}

var symbolEntries = sync.OnceValue(func() *alphabets {
	a := new(alphabets)
	for i := range 256 {
		a.literals[i] = entry(i)<<16 | literalBits<<8 | isLiteral
	}
	a.literals[256] = isUnusual | isEnd
	fillRanges(a.literals[257:285], 3, 4)
	a.literals[285], a.literals[286], a.literals[287] = 258<<16, isUnusual, isUnusual
	fillRanges(a.distances[:maxDistanceCodes], 1, 2)
	a.distances[30], a.distances[31] = isUnusual, isUnusual
	for i := range a.lengths {
		a.lengths[i] = entry(i) << 16
	}
	return a
})

// fillRanges gives symbols adjoining ranges of values. After the first two
// groups, each group has one more extra bit.
func fillRanges(symbols []entry, base, group int) {
	for i := range symbols {
		extra := max(i/group-1, 0)
		symbols[i] = entry(base<<16 | extra)
		base += 1 << extra
	}
}

type tables struct {
	literals  [literalEntries]entry // and lengths
	distances [distanceEntries]entry
	fixed     bool // they hold the format's fixed codes
}

func (t *tables) build(literals, distances []uint8) bool {
	return buildTable(t.literals[:], literalBits, literals, symbolEntries().literals[:]) &&
		buildTable(t.distances[:], distanceBits, distances, symbolEntries().distances[:])
}

// buildTable fails unless the lengths make a complete code, a lone code of one
// bit, or none at all.
func buildTable(table []entry, rootBits int, lengths []uint8, meaning []entry) bool {
	var counts, starts [maxCodeBits + 1]int
	for _, length := range lengths {
		counts[length&maxCodeBits]++
	}
	used, space := 0, 0
	for length := 1; length <= maxCodeBits; length++ {
		starts[length] = used
		used += counts[length]
		space += counts[length] << (maxCodeBits - length)
	}
	if space != 1<<maxCodeBits && used != 0 && (used != 1 || counts[1] != 1) {
		return false
	}
	var sorted [288]entry
	starts[0] = used
	for symbol, length := range lengths {
		sorted[starts[length&maxCodeBits]] = meaning[symbol]
		starts[length&maxCodeBits]++
	}

	// Codes arrive lowest bit first, so doubling the table repeats each shorter
	// code wherever it belongs. The code is kept aligned to the top of 16 bits.
	table[0] = isUnusual.withCode(1)
	next := sorted[:used]
	code := uint16(0)
	for length := 1; length <= rootBits; length++ {
		copy(table[1<<(length-1):1<<length], table)
		for _, e := range next[:counts[length]] {
			table[bits.Reverse16(code)] = e.withCode(length)
			code += 1 << (16 - length)
		}
		next = next[counts[length]:]
	}
	buildSubtables(table, rootBits, &counts, next, code)
	return true
}

// buildSubtables places the symbols whose codes are too long for the root.
func buildSubtables(table []entry, rootBits int, counts *[maxCodeBits + 1]int, symbols []entry, code uint16) {
	var subtable []entry
	free, prefix := 1<<rootBits, -1
	for length := rootBits + 1; length <= maxCodeBits; length++ {
		for ; counts[length] > 0; counts[length]-- {
			index := int(bits.Reverse16(code))
			width := length - rootBits
			if root := index & (1<<rootBits - 1); root != prefix {
				depth := width
				for filled := counts[length]; filled < 1<<depth; {
					depth++
					filled = 2*filled + counts[rootBits+depth]
				}
				table[root] = entry(free<<16|depth<<8|rootBits) | isUnusual | isLink
				subtable = table[free : free+1<<depth]
				prefix = root
				free += len(subtable)
			}
			for i := index >> rootBits; i < len(subtable); i += 1 << width {
				subtable[i] = symbols[0].withCode(width)
			}
			symbols = symbols[1:]
			code += 1 << (16 - length)
		}
	}
}
