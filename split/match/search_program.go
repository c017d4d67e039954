package match

import (
	"regexp/syntax"
	"slices"
)

// A program matches any of some patterns. It does not change, and may be shared.
type program struct {
	*syntax.Prog
	// Every match begins with one of the prefixes. They are nil if there are too many, or a pattern has none.
	prefixes []prefix
	// classes groups the bytes that no instruction tells apart, and representatives has one byte of each class.
	classes         [256]uint8
	representatives []byte
	// hasAssertions says that there is a ^, $ or \b.
	hasAssertions bool
}

func compile(patterns []Pattern) *program {
	const maxPrefixes = 6
	all := &syntax.Regexp{Op: syntax.OpAlternate}
	p := new(program)
	prefixed := len(patterns) <= maxPrefixes
	for _, pattern := range patterns {
		all.Sub = append(all.Sub, pattern.tree)
		prefix := prefixOf(pattern.tree)
		p.prefixes = append(p.prefixes, prefix)
		prefixed = prefixed && len(prefix) > 0
	}
	if !prefixed {
		p.prefixes = nil
	}
	p.Prog, _ = syntax.Compile(all) // it never fails
	p.classify()
	return p
}

// classify divides the bytes into classes, which makes the rows of an automaton short.
func (p *program) classify() {
	for i := range p.Inst {
		p.hasAssertions = p.hasAssertions || p.Inst[i].Op == syntax.InstEmptyWidth
	}
	var before, now []bool
	for b := range 256 {
		before, now = now, before[:0]
		for i := range p.Inst {
			now = append(now, accepts(&p.Inst[i], byte(b)))
		}
		if b == 0 || !slices.Equal(before, now) || p.contextAfter(byte(b)) != p.contextAfter(byte(b-1)) {
			p.representatives = append(p.representatives, byte(b))
		}
		p.classes[b] = uint8(len(p.representatives) - 1)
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
	case !p.hasAssertions:
		return atStart
	case b == '\n':
		return afterNewline
	case syntax.IsWordChar(rune(b)):
		return afterWord
	}
	return afterOther
}

// example returns a character that gives the context, or -1 for the start.
func (c context) example() rune { return [contexts]rune{-1, ' ', 'a', '\n'}[c] }

// skippable returns how many bytes at the start of data cannot begin a match.
func (p *program) skippable(data []byte) int {
	if p.prefixes == nil {
		return 0
	}
	length := len(data)
	for _, prefix := range p.prefixes {
		length = min(length, prefix.skippable(data[:min(len(data), length+len(prefix)+prefixStep)]))
	}
	return length
}
