package match

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// ContentFound says which sessions of a run match. It may be read once the analysis has finished.
type ContentFound struct{ shards []*analyser }

// The budgets for automata, and for unfinished datagrams.
const automatonBytes, datagramBytes = 16 << 20, 16 << 20

// AttachSearch adds an analyser that looks for any of the patterns in each UDP payload,
// and in each TCP direction once it is reassembled. No match spans a hole.
func AttachSearch(analysis *session.Analysis, tunnel dissect.Tunnel, patterns []Pattern) *ContentFound {
	p, shards := compile(patterns), analysis.Shards()
	return &ContentFound{session.Attach(analysis, func() *analyser {
		a := &analyser{joiner: session.NewDatagramJoiner(tunnel, datagramBytes/shards)}
		a.automaton = newAutomaton(p, automatonBytes/shards, a.states)
		a.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: tunnel}, a.readStream)
		return a
	})}
}

// Has reports whether a session matched.
func (f *ContentFound) Has(ref session.Ref) bool {
	a := f.shards[ref.Shard]
	return ref.Row < a.rowCount && a.rows.At(ref.Row).hasMatched()
}

// A row has the state of the client's stream and of the server's.
type row struct {
	states [2]state
	// begun says that a stream has had any bytes.
	begun    [2]bool
	shortcut session.Shortcut
}

func (r *row) hasMatched() bool { return r.states[0] == matched }

type analyser struct {
	rows      session.Column[row]
	rowCount  session.Row
	automaton *automaton
	assembler *session.Assembler
	joiner    *session.DatagramJoiner
}

func (a *analyser) states(yield func(*state) bool) {
	for i := range a.rowCount {
		if r := a.rows.At(i); !yield(&r.states[0]) || !yield(&r.states[1]) {
			return
		}
	}
}

// Analyse implements session.Analyser.
func (a *analyser) Analyse(w *session.Batch, marks []session.Mark) error {
	for i := range marks {
		mark := &marks[i]
		r, layers := a.rows.At(mark.Row), &w.Layers[mark.Packet]
		a.rowCount = max(a.rowCount, mark.Row+1)
		switch isEmpty := layers.Payload == layers.End && layers.Fragment == 0; {
		case r.hasMatched(), isEmpty && layers.TCPFlags&dissect.SYN == 0, !layers.Flow.IsSession():
		case layers.Flow.Protocol == dissect.TCP:
			a.assembler.AddBy(&r.shortcut, w, mark)
		case a.matchesDatagram(w, mark):
			r.states[0] = matched
		}
	}
	return a.assembler.EndWindow(w)
}

func (a *analyser) matchesDatagram(w *session.Batch, mark *session.Mark) bool {
	var s state
	payload, begins := a.joiner.Payload(w, mark)
	if !begins {
		s = a.automaton.afterGap()
	}
	s = a.automaton.read(s, payload)
	layers := &w.Layers[mark.Packet]
	isWhole := layers.Fragment == 0 || len(payload) > int(layers.End-layers.Payload)
	return s == matched || isWhole && a.automaton.matchesAtEnd(s)
}

func (a *analyser) readStream(stream session.Stream, data []byte, afterGap bool) error {
	r, side := a.rows.At(stream.Row), 0
	if stream.FromServer {
		side = 1
	}
	s := r.states[side]
	if afterGap {
		// A hole, or a new connection: either ends one run of bytes and begins another.
		s = 0
		if r.begun[side] && a.automaton.matchesAtEnd(r.states[side]) {
			s = matched
		}
	}
	s = a.automaton.read(s, data)
	r.states[side], r.begun[side] = s, true
	if s == matched {
		r.states[0] = matched
		a.assembler.Release(stream.Ref)
	}
	return nil
}

// Finish implements session.Analyser.
func (a *analyser) Finish() error {
	err := a.assembler.Finish()
	for i := range a.rowCount {
		r := a.rows.At(i)
		if r.begun[0] && a.automaton.matchesAtEnd(r.states[0]) || r.begun[1] && a.automaton.matchesAtEnd(r.states[1]) {
			r.states[0] = matched
		}
	}
	a.automaton, a.assembler, a.joiner = nil, nil, nil
	return err
}
