package metadata

import (
	"bytes"
	"hash/maphash"
)

// A generation is the lines of consecutive blocks, each once.
type generation struct {
	lines []KeyLine
	// ends has the number of lines after each block.
	ends []int
	seen map[uint64]struct{}
	seed maphash.Seed
	// bytes estimates the memory of it all.
	bytes int

	sessions map[Token]*loggedSession
	// starts has, for each size of partial token in use, the first two lines with
	// different tokens that begin so.
	starts map[int]map[Token][]int
}

type loggedSession struct {
	lines   []int
	claimed bool
}

func newGeneration() *generation {
	return &generation{seen: map[uint64]struct{}{}, seed: maphash.MakeSeed(), sessions: map[Token]*loggedSession{}, starts: map[int]map[Token][]int{}}
}

// end returns the number of lines in the first blocks.
func (g *generation) end(blocks int) int {
	if blocks == 0 {
		return 0
	}
	return g.ends[blocks-1]
}

// addBlock drops comments, and reports whether it has dropped anything else.
func (g *generation) addBlock(t SecretType, data []byte) (dropped bool) {
	const blockOverhead = 16
	if !t.hasLines() {
		data, dropped = nil, true
	}
	for text := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' || r == 0 }) {
		text = bytes.TrimSpace(text)
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		if line, ok := t.parse(text); ok {
			g.add(line)
		} else {
			dropped = true
		}
	}
	g.ends, g.bytes = append(g.ends, len(g.lines)), g.bytes+blockOverhead
	return dropped
}

func (g *generation) add(line KeyLine) {
	const lineOverhead, sessionOverhead = 128, 128
	hash := maphash.Bytes(g.seed, line.Text)
	if _, repeated := g.seen[hash]; repeated {
		return
	}
	g.seen[hash] = struct{}{}
	number := len(g.lines)
	g.lines, g.bytes = append(g.lines, line), g.bytes+len(line.Text)+lineOverhead
	s := g.sessions[line.Token]
	if s == nil {
		s = &loggedSession{}
		g.sessions[line.Token], g.bytes = s, g.bytes+sessionOverhead
		for size := range g.starts {
			g.index(size, number)
		}
	}
	s.lines = append(s.lines, number)
}

func (g *generation) index(size, line int) {
	starts, start := g.starts[size], g.lines[line].Token.Start(size)
	if len(starts[start]) < 2 {
		starts[start] = append(starts[start], line)
	}
}

// beginningWith returns the first lines of up to two tokens that begin with a partial one.
func (g *generation) beginningWith(partial Token) []int {
	size := partial.Partial()
	if g.starts[size] == nil {
		g.starts[size] = map[Token][]int{}
		for number := range g.lines {
			if g.sessions[g.lines[number].Token].lines[0] == number {
				g.index(size, number)
			}
		}
	}
	return g.starts[size][partial]
}
