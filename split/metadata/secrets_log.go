package metadata

import (
	"bytes"
	"slices"
	"sync"
)

// A KeyLine is one line of a key log, with its line end.
type KeyLine struct {
	Token Token
	Text  []byte
}

// Decrypts is false for a line that only opens an encrypted client hello. The
// session's keys are then logged under the random inside that.
func (l *KeyLine) Decrypts() bool { return !bytes.HasPrefix(l.Text, []byte("ECH_")) }

// generationBytes is the memory after which the log of a stream begins a new generation.
const generationBytes = 32 << 20

// A KeyLog holds the lines of a capture's key logs, once for all who read the
// capture. The zero Log is empty.
//
// A stream's key log may never end, so its lines are kept in generations, and a
// KeyLogReader sees the latest two that it has reached. Generations end at the same
// blocks for all readers.
type KeyLog struct {
	mu sync.Mutex
	// generations has nil for those that every reader has left behind.
	generations []*generation
	readers     []*KeyLogReader
	// limit, unless 0, replaces generationBytes.
	limit int

	// unclaimed counts the logged sessions that nobody has claimed.
	unclaimed int
	withheld  []string
}

// A KeyLogReader is one goroutine's place in a Log. It sees the lines of the blocks that it has passed.
type KeyLogReader struct {
	log    *KeyLog
	stream bool
	// It has passed so many blocks of the generation with this number.
	generation, blocks int
}

// NewReader returns a reader at the capture's start. All readers of a stream must be
// made before any has learnt a block, and all must be given every block.
func (l *KeyLog) NewReader(stream bool) *KeyLogReader {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.generations == nil {
		l.generations = []*generation{newGeneration()}
	}
	r := &KeyLogReader{log: l, stream: stream}
	l.readers = append(l.readers, r)
	return r
}

// Learn takes the next block of secrets, and returns those of its lines that are
// new and name their session.
func (r *KeyLogReader) Learn(t SecretType, data []byte) []KeyLine {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.hasFinishedGeneration() {
		r.nextGeneration()
	}
	g := l.generations[r.generation]
	if r.blocks == len(g.ends) {
		sessions := len(g.sessions)
		if g.addBlock(t, data) && t.name() != "" && !slices.Contains(l.withheld, t.name()) {
			l.withheld = append(l.withheld, t.name())
		}
		l.unclaimed += len(g.sessions) - sessions
	}
	r.blocks++
	return g.lines[g.end(r.blocks-1):g.end(r.blocks)]
}

func (r *KeyLogReader) hasFinishedGeneration() bool {
	g, limit := r.log.generations[r.generation], r.log.limit
	if limit == 0 {
		limit = generationBytes
	}
	return r.stream && r.blocks == len(g.ends) && g.bytes >= limit
}

func (r *KeyLogReader) nextGeneration() {
	l := r.log
	r.generation, r.blocks = r.generation+1, 0
	if r.generation == len(l.generations) {
		l.generations = append(l.generations, newGeneration())
	}
	slowest := slices.MinFunc(l.readers, func(a, b *KeyLogReader) int { return a.generation - b.generation })
	if slowest.generation >= 2 {
		l.generations[slowest.generation-2] = nil
	}
}

// visible yields the generations that the reader sees, each with how many of its lines.
func (r *KeyLogReader) visible(yield func(g *generation, lines int) bool) {
	if r.generation > 0 {
		before := r.log.generations[r.generation-1]
		if !yield(before, len(before.lines)) {
			return
		}
	}
	g := r.log.generations[r.generation]
	yield(g, g.end(r.blocks))
}

// Complete returns the token that begins with a partial one, or the partial one
// if there is none. If there are several, it is ambiguous.
func (r *KeyLogReader) Complete(partial Token) (whole Token, ambiguous bool) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	whole = partial
	for g, lines := range r.visible {
		for _, number := range g.beginningWith(partial) {
			switch token := g.lines[number].Token; {
			case number >= lines:
			case whole != partial && whole != token:
				return partial, true
			default:
				whole = token
			}
		}
	}
	return whole, false
}

// Claim returns a token's lines, in the memory of dst, and notes that its session has been met.
func (r *KeyLogReader) Claim(dst []KeyLine, token Token) []KeyLine {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	dst = dst[:0]
	for g, lines := range r.visible {
		s, earlier := g.sessions[token], dst
		if s == nil || s.lines[0] >= lines {
			continue
		}
		if !s.claimed {
			s.claimed = true
			r.log.unclaimed--
		}
		for _, number := range s.lines {
			line := g.lines[number]
			if number < lines && !slices.ContainsFunc(earlier, func(l KeyLine) bool { return bytes.Equal(l.Text, line.Text) }) {
				dst = append(dst, line)
			}
		}
	}
	return dst
}

// Unclaimed returns how many logged sessions nobody has claimed.
func (l *KeyLog) Unclaimed() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unclaimed
}

// Withheld names the protocols that had secrets which cannot be tied to one session.
func (l *KeyLog) Withheld() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.withheld)
}
