package match

import (
	"encoding/binary"
	"iter"
	"regexp/syntax"
	"slices"
)

// A state is the matches that are under way in a stream, as the offset of its row
// in the automaton's table. The first rows are the contexts with none under way, so
// the zero state is the start of a stream.
type state uint32

// These two are in the table, but have no row.
const (
	matched state = 1<<32 - 2
	unbuilt state = 1<<32 - 1
)

// An automaton runs a program. It is for one goroutine.
type automaton struct {
	*program
	// table has a row for each state, with the next state for each class of byte.
	table []state
	// keys says what each state is: its context, and then its instructions.
	keys   []string
	states map[string]state
	// busy is the first state in which a match is under way.
	busy state
	// inert marks the bytes that leave the zero state as it is.
	inert [256]bool

	// When size passes limit, the states that no stream is in are forgotten.
	size, limit int
	inUse       iter.Seq[*state]

	// Scratch space.
	visited     []bool
	stack, next []uint32
	key         []byte
}

func newAutomaton(p *program, limit int, inUse iter.Seq[*state]) *automaton {
	a := &automaton{program: p, limit: limit, inUse: inUse, visited: make([]bool, len(p.Inst)), busy: state(int(contexts) * len(p.members))}
	a.reset()
	for b := range a.inert {
		a.inert[b] = a.step(0, byte(b)) == 0
	}
	return a
}

func (a *automaton) reset() {
	a.table, a.keys, a.states, a.size = a.table[:0], nil, map[string]state{}, 0
	for c := range contexts {
		a.intern([]byte{byte(c)})
	}
}

// afterGap is the state in which bytes are read that follow unknown ones.
func (a *automaton) afterGap() state { return state(int(a.contextAfter(0)) * len(a.members)) }

// read returns the state after more of a stream, which is matched once there has been a match.
func (a *automaton) read(s state, data []byte) state {
	for ; len(data) > 0 && s >= a.busy; data = data[1:] {
		if s == matched {
			return s
		}
		s = a.step(s, data[0])
	}
	if barren := a.barren(data); barren > 1 {
		s, data = a.afterGap(), data[barren-1:] // that byte sets the context
	}
	for i := 0; i < len(data) && s != matched; i++ {
		if s == 0 { // this loop does not wait for the table, so it is much the faster
			for i < len(data)-1 && a.inert[data[i]] {
				i++
			}
		}
		s = a.step(s, data[i])
	}
	return s
}

// matchesAtEnd reports whether there is a match if the stream ends here.
func (a *automaton) matchesAtEnd(s state) bool {
	return s == matched || a.looksAround && a.advance(a.keyOf(s), -1)
}

func (a *automaton) keyOf(s state) string { return a.keys[int(s)/len(a.members)] }

func (a *automaton) step(s state, b byte) state {
	if next := a.table[s+state(a.classes[b])]; next != unbuilt {
		return next
	}
	return a.build(s, b)
}

func (a *automaton) build(s state, b byte) state {
	if a.size > a.limit {
		a.forget(&s)
	}
	next := matched
	if !a.advance(a.keyOf(s), rune(b)) {
		slices.Sort(a.next)
		a.key = append(a.key[:0], byte(a.contextAfter(b)))
		for _, pc := range slices.Compact(a.next) {
			a.key = binary.LittleEndian.AppendUint32(a.key, pc)
		}
		next = a.intern(a.key)
	}
	a.table[s+state(a.classes[b])] = next
	return next
}

// advance puts in a.next the instructions that follow a byte, or -1 for the end.
// It reports whether a match ends before that byte, or is sure to end with it.
func (a *automaton) advance(key string, r rune) (isMatch bool) {
	a.stack, a.next = append(a.stack[:0], uint32(a.Start)), a.next[:0]
	for rest := key[1:]; rest != ""; rest = rest[4:] {
		a.stack = append(a.stack, binary.LittleEndian.Uint32([]byte(rest[:4])))
	}
	if a.follow(syntax.EmptyOpContext(context(key[0]).example(), r), r) {
		return true
	}
	a.stack = append(a.stack, a.next...)
	return a.follow(0, -1)
}

// follow goes from the instructions on the stack as far as it can without a byte,
// in a place with these properties, and then over r.
func (a *automaton) follow(place syntax.EmptyOp, r rune) (isMatch bool) {
	clear(a.visited)
	for len(a.stack) > 0 {
		pc := a.stack[len(a.stack)-1]
		a.stack = a.stack[:len(a.stack)-1]
		if a.visited[pc] {
			continue
		}
		a.visited[pc] = true
		switch inst := &a.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstAlt, syntax.InstAltMatch:
			a.stack = append(a.stack, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			a.stack = append(a.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^place == 0 {
				a.stack = append(a.stack, inst.Out)
			}
		default:
			if r >= 0 && accepts(inst, byte(r)) {
				a.next = append(a.next, inst.Out)
			}
		}
	}
	return false
}

func (a *automaton) intern(key []byte) state {
	const overhead = 64
	s, known := a.states[string(key)]
	if !known {
		s, a.keys = state(len(a.table)), append(a.keys, string(key))
		a.states[a.keyOf(s)] = s
		for range a.members {
			a.table = append(a.table, unbuilt)
		}
		a.size += overhead + len(key) + 4*len(a.members)
	}
	return s
}

// forget starts the table again, with only the states in use, and one more.
func (a *automaton) forget(also *state) {
	keys, streams := a.keys, 0
	a.reset()
	renumber := func(s *state) {
		if *s >= a.busy && *s != matched {
			*s = a.intern([]byte(keys[int(*s)/len(a.members)]))
		}
	}
	renumber(also)
	for s := range a.inUse {
		renumber(s)
		streams++
	}
	// Room in proportion to the work just done keeps that work from dominating.
	a.limit = max(a.limit, 2*a.size, 8*streams)
}
