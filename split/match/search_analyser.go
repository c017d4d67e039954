package match

import (
	"cmp"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// ContentFound says which sessions of a run match. It may be read once the analysis has finished.
type ContentFound struct{ shards []*analyser }

// The budgets of all shards together, for automata, fragmented datagrams and compressed bodies.
const (
	automatonBytes = 16 << 20
	datagramBytes  = 16 << 20
	bodyBytes      = 16 << 20
)

// AttachSearch adds an analyser that looks for any of the patterns in each UDP payload,
// in each TCP direction once it is reassembled, and in each HTTP/1 body that is chunked
// or compressed. No match spans a hole.
func AttachSearch(analysis *session.Analysis, tunnel dissect.Tunnel, patterns []Pattern) *ContentFound {
	p := compile(patterns)
	shards := analysis.Shards()
	return &ContentFound{session.Attach(analysis, func() *analyser {
		a := &analyser{joiner: session.NewDatagramJoiner(tunnel, datagramBytes/shards)}
		a.automaton = newAutomaton(p, automatonBytes/shards, a.states)
		a.bodies = newBodySearcher(a.automaton, bodyBytes/shards)
		a.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: tunnel}, a.readStream)
		return a
	})}
}

// Has reports whether a session matched.
func (f *ContentFound) Has(ref session.Ref) bool {
	a := f.shards[ref.Shard]
	return ref.Row < a.rowCount && a.rows.At(ref.Row).hasMatched()
}

// Unsearched reports whether a session has a body that was not searched to its end:
// because of a limit, or because it has a coding such as Brotli.
func (f *ContentFound) Unsearched(ref session.Ref) (isOverLimit, isUndecodable bool) {
	bodies := f.shards[ref.Shard].rows.At(ref.Row).bodies
	return bodies&bodyOverLimit != 0, bodies&bodyUndecodable != 0
}

// A row has the state of the client's stream and then of the server's. A match in either is noted in the first.
type row struct {
	states [2]state
	// hasBytes says that a stream has had any bytes.
	hasBytes [2]bool
	bodies   outcome
	messages [2]messageID
	shortcut session.FastPath
}

func (r *row) hasMatched() bool { return r.states[0] == matched }

// An analyser searches the sessions of one shard.
type analyser struct {
	rows      session.Column[row]
	rowCount  session.Row
	automaton *automaton
	assembler *session.Assembler
	joiner    *session.DatagramJoiner
	bodies    *bodySearcher
}

// states yields the state of every stream, for the automaton to renumber.
func (a *analyser) states(yield func(*state) bool) {
	for i := range a.rowCount {
		if r := a.rows.At(i); !yield(&r.states[0]) || !yield(&r.states[1]) {
			return
		}
	}
	a.bodies.states(yield)
}

// Analyse implements session.Analyser.
func (a *analyser) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		mark := &marks[i]
		r := a.rows.At(mark.Row)
		layers := &batch.Layers[mark.Packet]
		a.rowCount = max(a.rowCount, mark.Row+1)
		switch isEmpty := layers.Payload == layers.End && layers.Fragment == 0; {
		case r.hasMatched(), isEmpty && layers.TCPFlags&dissect.SYN == 0, !layers.Flow.IsSession():
		case layers.Flow.Protocol == dissect.TCP:
			a.assembler.AddFast(&r.shortcut, batch, mark)
		case a.matchesDatagram(batch, mark):
			r.states[0] = matched
		}
	}
	return a.assembler.EndBatch(batch)
}

func (a *analyser) matchesDatagram(batch *session.Batch, mark *session.Mark) bool {
	var s state
	payload, begins := a.joiner.Payload(batch, mark)
	if !begins {
		s = a.automaton.afterGap()
	}
	s = a.automaton.read(s, payload)
	layers := &batch.Layers[mark.Packet]
	isWhole := layers.Fragment == 0 || len(payload) > int(layers.End-layers.Payload)
	return s == matched || isWhole && a.automaton.matchesAtEnd(s)
}

// readStream receives ordered bytes from the assembler.
func (a *analyser) readStream(stream session.Stream, data []byte, afterGap bool) error {
	r := a.rows.At(stream.Row)
	side := 0
	if stream.FromServer {
		side = 1
	}
	s := r.states[side]
	if afterGap {
		// A hole, or a new connection: either ends one run of bytes and begins another.
		s = 0
		if a.matchesAtEnd(r, side) {
			s = matched
		}
	}
	s = a.automaton.read(s, data)
	r.states[side] = s
	r.hasBytes[side] = true
	id := &r.messages[side]
	if s != matched && afterGap {
		r.bodies |= a.bodies.cut(id)
	}
	if s != matched && (*id != 0 || mayBeginMessage(data)) {
		r.bodies |= a.bodies.read(id, data)
	}
	if s == matched || r.bodies&bodyMatched != 0 {
		r.states[0] = matched
		a.bodies.drop(&r.messages[0])
		a.bodies.drop(&r.messages[1])
		a.assembler.Release(stream.Ref)
	}
	return a.bodies.err
}

// matchesAtEnd reports whether a stream matches if it has no more bytes.
func (a *analyser) matchesAtEnd(r *row, side int) bool {
	return r.hasBytes[side] && a.automaton.matchesAtEnd(r.states[side])
}

// Finish implements session.Analyser.
func (a *analyser) Finish() error {
	err := a.assembler.Finish()
	for i := range a.rowCount {
		r := a.rows.At(i)
		r.bodies |= a.bodies.cut(&r.messages[0]) | a.bodies.cut(&r.messages[1])
		if r.bodies&bodyMatched != 0 || a.matchesAtEnd(r, 0) || a.matchesAtEnd(r, 1) {
			r.states[0] = matched
		}
	}
	err = cmp.Or(err, a.bodies.close())
	a.automaton, a.assembler, a.joiner, a.bodies = nil, nil, nil, nil
	return err
}
