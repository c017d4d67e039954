package secrets

import (
	"bytes"
	"hash/maphash"
	"sync"
)

// A Line is one line of a key log, with its line end.
type Line struct {
	Token Token
	Text  []byte
}

// Decrypts is false for a line that only opens an encrypted client hello. The
// session's keys are then logged under the random inside that.
func (l *Line) Decrypts() bool { return !bytes.HasPrefix(l.Text, []byte("ECH_")) }

// A Log holds the lines of a capture's key logs, once for all who read the
// capture. They may be at different places in it, so each says how many blocks it
// has passed, and sees only the lines of those. The zero Log is empty.
type Log struct {
	mu    sync.Mutex
	lines []Line
	// ends has the number of lines after each block.
	ends []int
	seen map[uint64]struct{}
	seed maphash.Seed

	sessions map[Token]*loggedSession
	// starts has, for each size of partial token in use, the first two lines with
	// different tokens that begin so.
	starts    map[int]map[Token][]int
	unclaimed int
}

type loggedSession struct {
	lines   []int
	claimed bool
}

// Learn takes the block that has this number among those with key logs, counted
// from 0, and returns its lines that are new. Comments and what Wireshark would
// not understand are dropped.
func (l *Log) Learn(block int, t Type, data []byte) []Line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if block == len(l.ends) {
		for text := range bytes.Lines(data) {
			l.add(t, bytes.Trim(text, " \t\r\n\x00"))
		}
		l.ends = append(l.ends, len(l.lines))
	}
	return l.lines[l.end(block):l.end(block+1)]
}

func (l *Log) end(blocks int) int {
	if blocks == 0 {
		return 0
	}
	return l.ends[blocks-1]
}

func (l *Log) add(t Type, text []byte) {
	token, ok := tokenOf(t, text)
	if !ok || text[0] == '#' {
		return
	}
	if l.seen == nil {
		l.seen, l.sessions, l.seed = map[uint64]struct{}{}, map[Token]*loggedSession{}, maphash.MakeSeed()
	}
	hash := maphash.Bytes(l.seed, text)
	if _, repeated := l.seen[hash]; repeated {
		return
	}
	l.seen[hash] = struct{}{}
	number := len(l.lines)
	l.lines = append(l.lines, Line{token, append(append(make([]byte, 0, len(text)+1), text...), '\n')})
	s := l.sessions[token]
	if s == nil {
		s = &loggedSession{}
		l.sessions[token] = s
		l.unclaimed++
		for size, starts := range l.starts {
			l.index(starts, size, number)
		}
	}
	s.lines = append(s.lines, number)
}

func (l *Log) index(starts map[Token][]int, size, line int) {
	if start := l.lines[line].Token.Start(size); len(starts[start]) < 2 {
		starts[start] = append(starts[start], line)
	}
}

// Complete returns the token that begins with a partial one, or the partial one
// if the first blocks have none. If they have several, it is ambiguous.
func (l *Log) Complete(partial Token, blocks int) (whole Token, ambiguous bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := partial.Partial()
	starts := l.starts[size]
	if starts == nil {
		if starts = map[Token][]int{}; l.starts == nil {
			l.starts = map[int]map[Token][]int{}
		}
		l.starts[size] = starts
		for number := range l.lines {
			if l.sessions[l.lines[number].Token].lines[0] == number {
				l.index(starts, size, number)
			}
		}
	}
	switch found, end := starts[partial], l.end(blocks); {
	case len(found) == 0 || found[0] >= end:
		return partial, false
	case len(found) == 1 || found[1] >= end:
		return l.lines[found[0]].Token, false
	}
	return partial, true
}

// Claim appends a token's lines in the first blocks, and notes that its session has been met.
func (l *Log) Claim(dst []Line, token Token, blocks int) []Line {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, end := l.sessions[token], l.end(blocks)
	if s == nil || s.lines[0] >= end {
		return dst
	}
	if !s.claimed {
		s.claimed = true
		l.unclaimed--
	}
	for _, number := range s.lines {
		if number < end {
			dst = append(dst, l.lines[number])
		}
	}
	return dst
}

// Unclaimed returns how many logged sessions nobody has claimed.
func (l *Log) Unclaimed() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unclaimed
}
