package names

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A watch is all that most packets need. Its array, like a row's, has the client's side and then the server's.
type watch struct {
	// early is the place of the session's latest early segment.
	early  uint32
	sides  [2]side
	hasRow bool
	// guessedStart says that a stream was taken to begin at its first segment.
	guessedStart bool
}

// A side says how much of a direction is wanted. Below unwanted, it counts the
// segments that looked like nothing, in a TCP direction whose SYN was missed.
type side uint8

const (
	// maxEarly of those are kept as early segments.
	maxEarly side = 32
	unwanted side = 64
	wanted   side = 255
)

// A row is kept for a session that has been given to the parser.
type row struct {
	record
	ports    Ports
	streams  [2]Stream
	shortcut session.Shortcut
}

// An analyser serves one shard.
type analyser struct {
	watches   session.Column[watch]
	rows      session.Column[row]
	rowCount  session.Row
	store     store
	early     earlySegments
	parser    *Parser
	assembler *session.Assembler
	joiner    *session.DatagramJoiner
	finished  func()

	// reading is the session that the parser is given.
	reading struct {
		number session.Row
		*row
		*watch
	}
	// delivered says that the assembler has passed on bytes of the stream that is being added to.
	delivered bool
	adding    session.Stream
}

func newAnalyser(o *AnalyserOptions, shared *sessionTexts, heldBytes int) *analyser {
	a := &analyser{joiner: session.NewDatagramJoiner(o.Tunnel, heldBytes), finished: func() {}}
	a.store = store{options: o, texts: shared, linked: map[rowAndText]struct{}{}}
	a.parser = NewParser(heldBytes, func(f *Finding) { a.store.learn(a.reading.number, &a.reading.record, f) })
	a.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: o.Tunnel}, a.readStream)
	return a
}

// Analyse implements session.Analyser.
func (a *analyser) Analyse(w *session.Batch, marks []session.Mark) error {
	if a.store.texts.isOverBudget() {
		a.release()
		return nil
	}
	if len(marks) > 0 {
		a.store.shard = marks[0].Ref()
	}
	for i := range marks {
		a.watches.Expect(marks, i)
		mark := &marks[i]
		a.rowCount = max(a.rowCount, mark.Row+1)
		a.watches.Cover(a.rowCount)
		layers, watch := &w.Layers[mark.Packet], a.watches.Known(mark.Row)
		opens := layers.TCPFlags&dissect.SYN != 0
		if !opens && (watch.sides[mark.Side()] == unwanted || layers.Payload == layers.End && layers.Fragment == 0) || !layers.Flow.IsSession() {
			continue
		}
		if layers.Flow.Protocol == dissect.TCP {
			a.addSegment(w, mark, watch, opens)
		} else {
			a.addDatagram(w, mark, watch)
		}
	}
	return a.assembler.EndWindow(w)
}

// turnTo makes a session the one that is being read.
func (a *analyser) turnTo(number session.Row) *row {
	if r := &a.reading; r.row == nil || r.number != number {
		r.number, r.row, r.watch = number, a.rows.At(number), a.watches.Known(number)
	}
	return a.reading.row
}

// rowOf is turnTo for a packet, which may be the session's first that is of use.
func (a *analyser) rowOf(w *session.Batch, mark *session.Mark, watch *watch) *row {
	r := a.rows.At(mark.Row)
	a.reading.number, a.reading.row, a.reading.watch = mark.Row, r, watch
	r.ports, watch.hasRow = portsOf(&w.Layers[mark.Packet]), true
	return r
}

func portsOf(l *dissect.Layers) Ports { return Ports{l.Flow.SrcPort, l.Flow.DstPort} }

func (a *analyser) addDatagram(w *session.Batch, mark *session.Mark, watch *watch) {
	payload, begins := a.joiner.Payload(w, mark)
	if !begins {
		return
	}
	r := a.rowOf(w, mark, watch)
	state := (*Datagrams)(&r.streams[mark.Side()])
	a.parser.ReadDatagram(state, r.ports, payload)
	if state.Finished() {
		watch.sides[mark.Side()] = unwanted
	}
}

func (a *analyser) addSegment(w *session.Batch, mark *session.Mark, watch *watch, opens bool) {
	i, layers := mark.Side(), &w.Layers[mark.Packet]
	isNew := watch.sides[i] < unwanted
	if isNew && !opens && layers.Fragment == 0 && !a.isWorthAdding(w, mark, watch) {
		return
	}
	r, stream := a.rowOf(w, mark, watch), session.Stream{Ref: mark.Ref(), FromServer: mark.FromServer}
	watch.sides[i] = wanted
	if opens && r.streams[i].Finished() { // the ports are in use for another connection
		a.parser.ResetStream(&r.streams[i])
	}
	a.adding, a.delivered = stream, false
	a.assembler.AddBy(&r.shortcut, w, mark)
	if isNew && watch.early != 0 {
		for s := range a.early.of(mark.Row, watch.early) {
			if s.side == i && watch.sides[i] == wanted {
				a.assembler.AddCopy(&r.shortcut, stream, s.seq, s.data)
			}
		}
	}
	if a.delivered {
		return
	}
	switch hint := Glance(r.ports, payloadOf(w, mark)); {
	case hint == Answers && mark.FromServer: // behind a hole, the assembler would go on copying a whole download
		watch.sides[i] = unwanted
	case hint == Asks && watch.guessedStart: // it may lie before that start
		a.readAlone(w, mark, watch)
	}
}

// readAlone reads a segment apart from its stream.
func (a *analyser) readAlone(w *session.Batch, mark *session.Mark, watch *watch) {
	var alone Stream
	a.parser.ReadStream(&alone, a.rowOf(w, mark, watch).ports, payloadOf(w, mark))
	a.parser.ResetStream(&alone)
}

func payloadOf(w *session.Batch, mark *session.Mark) []byte {
	layers := &w.Layers[mark.Packet]
	return w.Packets[mark.Packet].Frame()[layers.Payload:layers.End]
}

// isWorthAdding is for a direction whose SYN was missed. The assembler would copy all
// of that while it waits for earlier bytes, so it gets none until a name is in sight.
func (a *analyser) isWorthAdding(w *session.Batch, mark *session.Mark, watch *watch) bool {
	i, layers, payload := mark.Side(), &w.Layers[mark.Packet], payloadOf(w, mark)
	seq, _, _ := layers.TCPSequence(w.Packets[mark.Packet].Frame())
	// Once both ends have sent something unknown, the session is past any hello.
	other := watch.sides[1-i]
	mayBeEarly := watch.sides[i] < maxEarly && (other == 0 || other >= unwanted && !mark.FromServer)
	switch hint := Glance(portsOf(layers), payload); {
	case hint == Asks:
		if watch.sides[i] == 0 { // nothing has come that could lie before it
			a.rowOf(w, mark, watch).shortcut.StartAt(i, seq)
			watch.guessedStart = true
		}
		return true
	case hint == MayAsk && mayBeEarly:
		return true
	case hint == Answers:
		a.readAlone(w, mark, watch) // for its protocol
		if mark.FromServer || !mayBeEarly {
			watch.sides[i] = unwanted
			return false
		}
	case mayBeEarly:
		watch.early = a.early.add(mark.Row, watch.early, earlySegment{i, seq, payload})
	}
	watch.sides[i]++
	return false
}

func (a *analyser) readStream(stream session.Stream, data []byte, afterGap bool) error {
	r, i := a.turnTo(stream.Row), 0
	if stream.FromServer {
		i = 1
	}
	a.delivered = a.delivered || stream == a.adding
	if afterGap {
		r.brokeOff = r.brokeOff || r.streams[i].InMessage()
		a.parser.SkipStream(&r.streams[i], UnknownSize)
	}
	a.parser.ReadStream(&r.streams[i], r.ports, data)
	if r.streams[i].Finished() {
		a.reading.sides[i] = unwanted
		if r.streams[1-i].Finished() {
			a.assembler.Release(stream.Ref)
		}
	}
	return nil
}

// release frees the names once they are over the budget.
func (a *analyser) release() {
	if a.store.linked != nil {
		a.store.linked, a.store.links = nil, nil
		a.store.texts.seal()
	}
}

// Finish implements session.Analyser.
func (a *analyser) Finish() error {
	err := a.assembler.Finish()
	a.store.linked, a.early, a.assembler, a.joiner = nil, earlySegments{}, nil, nil
	a.finished()
	return err
}
