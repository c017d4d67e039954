package match

import (
	"bytes"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// This file finds texts and regular expressions in the payloads of sessions.
//
// A match may lie across any number of segments, of millions of sessions at once.
// Package regexp and the Aho-Corasick libraries cannot stop at the end of a segment
// and go on later, and regexp reads UTF-8 where this needs bytes. So patterns are
// parsed by regexp/syntax and run as a deterministic automaton, built as it is
// needed, whose whole state for a stream is one number.

// A Pattern is a text or a regular expression. Its characters are bytes.
type Pattern struct{ tree *syntax.Regexp }

var errEmpty = errors.New("the value is empty")

// TextPattern returns the pattern that matches these bytes. \xNN is a byte, and \\, \r, \n
// and \t are as usual. Any other backslash stands for itself.
func TextPattern(text string) (Pattern, error) {
	if text == "" {
		return Pattern{}, errEmpty
	}
	var literal []rune
	for rest := text; rest != ""; {
		b, size := rest[0], 1
		if b == '\\' && len(rest) > 1 {
			if at := strings.IndexByte(`\rnt`, rest[1]); at >= 0 {
				b, size = "\\\r\n\t"[at], 2
			} else if rest[1] == 'x' {
				value, err := strconv.ParseUint(rest[2:min(4, len(rest))], 16, 8)
				if err != nil || len(rest) < 4 {
					return Pattern{}, errors.New(`\x needs two hexadecimal digits, as in \x0d; write \\x for a backslash and an x`)
				}
				b, size = byte(value), 4
			}
		}
		literal, rest = append(literal, rune(b)), rest[size:]
	}
	return Pattern{&syntax.Regexp{Op: syntax.OpLiteral, Rune: literal}}, nil
}

// RegexPattern returns the pattern of a regular expression in the syntax of RE2.
func RegexPattern(expression string) (Pattern, error) {
	if expression == "" {
		return Pattern{}, errEmpty
	}
	characters := make([]rune, len(expression))
	for i := range characters {
		characters[i] = rune(expression[i])
	}
	tree, err := syntax.Parse(string(characters), syntax.Perl)
	if err != nil {
		return Pattern{}, fmt.Errorf("%w; the syntax is RE2's, without look-around or back-references", err)
	}
	return Pattern{tree.Simplify()}, nil
}

// A program matches any of some patterns. It does not change, and may be shared.
type program struct {
	*syntax.Prog
	// prefixes are texts of which every match begins with one, if there are a few such.
	prefixes [][]byte
	// Bytes of one class are alike to every instruction. members has one byte of each.
	classes [256]uint8
	members []byte
	// looksAround says that there is a ^, $ or \b.
	looksAround bool
}

func compile(patterns []Pattern) *program {
	const maxPrefixes = 6
	all := &syntax.Regexp{Op: syntax.OpAlternate}
	p, prefixed := new(program), len(patterns) <= maxPrefixes
	for _, pattern := range patterns {
		all.Sub = append(all.Sub, pattern.tree)
		prefix := literalPrefix(pattern.tree)
		p.prefixes, prefixed = append(p.prefixes, prefix), prefixed && len(prefix) > 0
	}
	if !prefixed {
		p.prefixes = nil
	}
	p.Prog, _ = syntax.Compile(all) // it never fails
	p.classify()
	return p
}

func literalPrefix(tree *syntax.Regexp) (prefix []byte) {
	alone, _ := syntax.Compile(tree)
	characters, _ := alone.Prefix()
	for _, r := range characters {
		prefix = append(prefix, byte(r))
	}
	return prefix
}

func (p *program) classify() {
	for i := range p.Inst {
		p.looksAround = p.looksAround || p.Inst[i].Op == syntax.InstEmptyWidth
	}
	var before, now []bool
	for b := range 256 {
		before, now = now, before[:0]
		for i := range p.Inst {
			now = append(now, accepts(&p.Inst[i], byte(b)))
		}
		if b == 0 || !slices.Equal(before, now) || p.contextAfter(byte(b)) != p.contextAfter(byte(b-1)) {
			p.members = append(p.members, byte(b))
		}
		p.classes[b] = uint8(len(p.members) - 1)
	}
}

func accepts(inst *syntax.Inst, b byte) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1:
		return inst.MatchRune(rune(b))
	case syntax.InstRuneAnyNotNL:
		return b != '\n'
	}
	return inst.Op == syntax.InstRuneAny
}

// A context is what ^ and \b need to know of the byte before.
type context uint8

const (
	atStart context = iota
	afterOther
	afterWord
	afterNewline
	contexts
)

func (p *program) contextAfter(b byte) context {
	switch {
	case !p.looksAround:
		return atStart
	case b == '\n':
		return afterNewline
	case syntax.IsWordChar(rune(b)):
		return afterWord
	}
	return afterOther
}

func (c context) example() rune { return [contexts]rune{-1, ' ', 'a', '\n'}[c] }

// barren returns the length of a beginning of data in which no match can begin.
func (p *program) barren(data []byte) int {
	if p.prefixes == nil {
		return 0
	}
	length := len(data)
	for _, prefix := range p.prefixes {
		at := bytes.Index(data[:min(len(data), length+len(prefix))], prefix)
		if at < 0 {
			at = max(0, len(data)-len(prefix)+1)
		}
		length = min(length, at)
	}
	return length
}
