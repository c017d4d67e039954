package match

import (
	"encoding/binary"
	"math/bits"
	"regexp/syntax"
)

// A prefix is what every match of a pattern begins with. Looking for it is many times
// faster than running the automaton. Unlike bytes.Index, it can ignore case.
type prefix []prefixByte

// A prefixByte accepts the bytes that equal value once the ignored bits are set.
type prefixByte struct{ value, ignored byte }

const (
	// maxPrefixBytes bounds the work at each place where a prefix nearly matches.
	maxPrefixBytes = 32
	// prefixStep is how many places are tested at once: the bytes of a word.
	prefixStep = 8
)

// prefixOf follows a pattern up to its first choice, or to a class of more than two bytes.
func prefixOf(tree *syntax.Regexp) (p prefix) {
	alone, _ := syntax.Compile(tree) // it never fails
	for inst := &alone.Inst[alone.Start]; len(p) < maxPrefixBytes; inst = &alone.Inst[inst.Out] {
		if inst.Op == syntax.InstNop || inst.Op == syntax.InstCapture || inst.Op == syntax.InstEmptyWidth {
			continue
		}
		var accepted []byte
		for b := range 256 {
			if accepts(inst, byte(b)) {
				accepted = append(accepted, byte(b))
			}
		}
		if len(accepted) == 0 || len(accepted) > 2 {
			break
		}
		one, other := accepted[0], accepted[len(accepted)-1]
		p = append(p, prefixByte{value: one | other, ignored: one ^ other})
	}
	return p
}

// skippable returns the first place at which data has the prefix, or one near its end.
func (p prefix) skippable(data []byte) int {
	last := len(p) - 1
	if len(data) < last {
		return 0
	}
	first, final := p[0].repeated(), p[last].repeated()
	at := 0
	for ; ; at += prefixStep {
		skipped, marks := findPair(data[at:], data[at+last:], first, final)
		at += skipped
		if marks == 0 {
			return at
		}
		for ; marks != 0; marks &= marks - 1 {
			if place := at + bits.TrailingZeros64(marks)/8; p.begins(data[place:]) {
				return place
			}
		}
	}
}

// A wordTest is a prefixByte in each byte of a word.
type wordTest struct{ value, ignored uint64 }

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

func (b prefixByte) repeated() wordTest {
	return wordTest{lowBits * uint64(b.value), lowBits * uint64(b.ignored)}
}

// findPair returns the first word in which a byte of firsts and the same byte of finals
// both pass their tests. Marks has the high bits of those bytes, and perhaps of later
// ones. It is 0 if the whole words of finals, which is the shorter, have run out.
// Inlined, its loop would run out of registers.
//
//go:noinline
func findPair(firsts, finals []byte, first, final wordTest) (at int, marks uint64) {
	firsts = firsts[:len(finals):len(finals)]
	finals = finals[:len(firsts):len(firsts)]
	for ; at <= len(finals)-prefixStep; at += prefixStep {
		differing := (binary.LittleEndian.Uint64(firsts[at:at+prefixStep]) | first.ignored) ^ first.value
		differing |= (binary.LittleEndian.Uint64(finals[at:at+prefixStep]) | final.ignored) ^ final.value
		if marks = (differing - lowBits) &^ differing & highBits; marks != 0 {
			break
		}
	}
	return at, marks
}

func (p prefix) begins(data []byte) bool {
	for i, b := range p {
		if data[i]|b.ignored != b.value {
			return false
		}
	}
	return true
}
