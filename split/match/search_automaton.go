package match

import (
	"encoding/binary"
	"iter"
	"regexp/syntax"
	"slices"
)

// A state stands for the partial matches in a stream. It is the offset of a row in the
// automaton's table. The first rows are the contexts without a partial match, so the
// zero state is the start of a stream.
type state uint32

// These two appear in the table, but have no row of their own.
const (
	matched state = 1<<32 - 2
	unbuilt state = 1<<32 - 1
)

// An automaton runs a program as a DFA, whose states are built as they are needed. It is for one goroutine.
//
// A match may lie across any number of segments, in millions of sessions at once.
// Package regexp and the Aho-Corasick libraries cannot stop at the end of a segment and
// resume later, and regexp reads UTF-8 and not bytes. Here, a stream's state is one number.
type automaton struct {
	*program
	// table has a row for each state, with the next state for each class of byte.
	table []state
	// keys says what each state is: its context, and then its instructions.
	keys   []string
	states map[string]state
	// firstActive is the first state with a partial match.
	firstActive state
	// idle marks the bytes that leave the zero state as it is.
	idle [256]bool

	// When size passes limit, the states that no stream is in are forgotten.
	size, limit int
	inUse       iter.Seq[*state]

	// Scratch space.
	visited     []bool
	stack, next []uint32
	key         []byte
}

func newAutomaton(p *program, limit int, inUse iter.Seq[*state]) *automaton {
	a := &automaton{program: p, limit: limit, inUse: inUse, visited: make([]bool, len(p.Inst))}
	a.firstActive = state(int(contexts) * len(p.representatives))
	a.reset()
	for b := range a.idle {
		a.idle[b] = a.step(0, byte(b)) == 0
	}
	return a
}

func (a *automaton) reset() {
	a.table, a.keys = a.table[:0], nil
	a.states = map[string]state{}
	a.size = 0
	for c := range contexts {
		a.intern([]byte{byte(c)})
	}
}

// afterGap is the state in which bytes are read that follow unknown ones.
func (a *automaton) afterGap() state { return state(int(a.contextAfter(0)) * len(a.representatives)) }

// read returns the state after more of a stream, which is matched once there has been a match.
func (a *automaton) read(s state, data []byte) state {
	for ; len(data) > 0 && s >= a.firstActive; data = data[1:] {
		if s == matched {
			return s
		}
		s = a.step(s, data[0])
	}
	if skippable := a.skippable(data); skippable > 1 {
		s = a.afterGap()
		data = data[skippable-1:] // the last of those bytes sets the context
	}
	for i := 0; i < len(data) && s != matched; i++ {
		if s == 0 { // this loop is much faster, since no load depends on the one before
			for i < len(data)-1 && a.idle[data[i]] {
				i++
			}
		}
		s = a.step(s, data[i])
	}
	return s
}

// matchesAtEnd reports whether there is a match if the stream ends here.
func (a *automaton) matchesAtEnd(s state) bool {
	return s == matched || a.hasAssertions && a.advance(a.keyOf(s), -1)
}

func (a *automaton) keyOf(s state) string { return a.keys[int(s)/len(a.representatives)] }

func (a *automaton) step(s state, b byte) state {
	if next := a.table[s+state(a.classes[b])]; next != unbuilt {
		return next
	}
	return a.build(s, b)
}

// build computes and stores the transition from a state on a byte.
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

// advance puts in a.next the instructions that follow a byte r, which is -1 at the end
// of the stream. It reports whether a match ends before that byte, or is sure to end with it.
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

// follow takes the empty transitions from the instructions on the stack, at a place
// that satisfies these assertions, and then the transitions on r.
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

// intern returns the state with a key, and adds a row for it if it is new.
func (a *automaton) intern(key []byte) state {
	const overhead = 64
	s, known := a.states[string(key)]
	if !known {
		s = state(len(a.table))
		a.keys = append(a.keys, string(key))
		a.states[a.keyOf(s)] = s
		for range a.representatives {
			a.table = append(a.table, unbuilt)
		}
		a.size += overhead + len(key) + 4*len(a.representatives)
	}
	return s
}

// forget rebuilds the table with only the states that streams are in, and the state also. It renumbers them in place.
func (a *automaton) forget(also *state) {
	keys := a.keys
	streams := 0
	a.reset()
	renumber := func(s *state) {
		if *s >= a.firstActive && *s != matched {
			*s = a.intern([]byte(keys[int(*s)/len(a.representatives)]))
		}
	}
	renumber(also)
	for s := range a.inUse {
		renumber(s)
		streams++
	}
	// The limit grows with the cost of this call, so that forgetting takes amortised constant time.
	a.limit = max(a.limit, 2*a.size, 8*streams)
}
