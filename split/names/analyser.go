package names

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A status is the little that is kept for every session, and all that most packets need.
type status struct {
	// early is the place of the session's latest early segment, or 0.
	early uint32
	// sides has the client's direction and then the server's.
	sides  [2]attachment
	hasRow bool
	// guessedStart says that a stream without a SYN was taken to begin at its first segment.
	guessedStart bool
}

// An attachment says whether the analyser reads a direction. Below detached it is
// undecided, and counts the unrecognised segments of a TCP direction whose SYN was missed.
type attachment uint8

const (
	// maxEarly is how many of those are kept as early segments.
	maxEarly attachment = 32
	detached attachment = 64
	attached attachment = 255
)

// A row is kept only for a session that has been given to the parser.
type row struct {
	record
	ports Ports
	// streams has the client's direction and then the server's.
	streams  [2]Stream
	shortcut session.FastPath
}

// An analyser finds the names of one shard's sessions. It passes their bytes to a
// Parser, and detaches from a direction as soon as that can hold no more names.
type analyser struct {
	statuses  session.Column[status]
	rows      session.Column[row]
	rowCount  session.Row
	store     store
	early     earlySegments
	parser    *Parser
	assembler *session.Assembler
	joiner    *session.DatagramJoiner
	finished  func()

	// current is the session that the parser is reading.
	current struct {
		number session.Row
		*row
		*status
	}
	// adding is the stream whose segment was last given to the assembler, and
	// delivered says that the assembler has passed on bytes of it since.
	adding    session.Stream
	delivered bool
}

func newAnalyser(o *AnalyserOptions, table *nameTable, bufferBytes int) *analyser {
	a := &analyser{joiner: session.NewDatagramJoiner(o.Tunnel, bufferBytes), finished: func() {}}
	a.store = store{options: o, table: table, linked: map[rowAndID]struct{}{}}
	a.parser = NewParser(bufferBytes, func(f *Finding) { a.store.learn(a.current.number, &a.current.record, f) })
	a.assembler = session.NewAssembler(session.AssemblerOptions{Tunnel: o.Tunnel}, a.readStream)
	return a
}

// Analyse implements session.Analyser.
func (a *analyser) Analyse(batch *session.Batch, marks []session.Mark) error {
	if a.store.table.isOverBudget() {
		a.release()
		return nil
	}
	if len(marks) > 0 {
		a.store.shard = marks[0].Ref()
	}
	for i := range marks {
		a.statuses.Prefetch(marks, i)
		mark := &marks[i]
		a.rowCount = max(a.rowCount, mark.Row+1)
		a.statuses.Cover(a.rowCount)
		layers := &batch.Layers[mark.Packet]
		status := a.statuses.Known(mark.Row)
		isSYN := layers.TCPFlags&dissect.SYN != 0
		switch {
		case !isSYN && status.sides[mark.Side()] == detached:
		case !isSYN && layers.Payload == layers.End && layers.Fragment == 0:
		case !layers.Flow.IsSession():
		case layers.Flow.Protocol == dissect.TCP:
			a.addSegment(batch, mark, status, isSYN)
		default:
			a.addDatagram(batch, mark, status)
		}
	}
	return a.assembler.EndBatch(batch)
}

// switchTo makes a session that has a row the current one.
func (a *analyser) switchTo(number session.Row) *row {
	if c := &a.current; c.row == nil || c.number != number {
		c.number, c.row, c.status = number, a.rows.At(number), a.statuses.Known(number)
	}
	return a.current.row
}

// rowOf makes a packet's session the current one, and gives it a row if it has none.
func (a *analyser) rowOf(batch *session.Batch, mark *session.Mark, status *status) *row {
	r := a.rows.At(mark.Row)
	a.current.number, a.current.row, a.current.status = mark.Row, r, status
	r.ports = portsOf(&batch.Layers[mark.Packet])
	status.hasRow = true
	return r
}

func portsOf(layers *dissect.Layers) Ports { return Ports{layers.Flow.SrcPort, layers.Flow.DstPort} }

func payloadOf(batch *session.Batch, mark *session.Mark) []byte {
	layers := &batch.Layers[mark.Packet]
	return batch.Packets[mark.Packet].Frame()[layers.Payload:layers.End]
}

func (a *analyser) addDatagram(batch *session.Batch, mark *session.Mark, status *status) {
	payload, begins := a.joiner.Payload(batch, mark)
	if !begins {
		return
	}
	r := a.rowOf(batch, mark, status)
	state := (*Datagrams)(&r.streams[mark.Side()])
	a.parser.ReadDatagram(state, r.ports, payload)
	if state.finished() {
		status.sides[mark.Side()] = detached
	}
}

func (a *analyser) addSegment(batch *session.Batch, mark *session.Mark, status *status, isSYN bool) {
	side := mark.Side()
	wasUndecided := status.sides[side] < detached
	if wasUndecided && !isSYN && batch.Layers[mark.Packet].Fragment == 0 && !a.shouldAttach(batch, mark, status) {
		return
	}
	status.sides[side] = attached
	r := a.rowOf(batch, mark, status)
	if isSYN && r.streams[side].Finished() { // another connection uses the same ports
		a.parser.ResetStream(&r.streams[side])
	}
	stream := session.Stream{Ref: mark.Ref(), FromServer: mark.FromServer}
	a.adding, a.delivered = stream, false
	a.assembler.AddFast(&r.shortcut, batch, mark)
	if wasUndecided && status.early != 0 {
		for early := range a.early.of(mark.Row, status.early) {
			if early.side == side && status.sides[side] == attached {
				a.assembler.AddCopy(&r.shortcut, stream, early.seq, early.data)
			}
		}
	}
	if a.delivered {
		return
	}
	switch kind := classifySegment(r.ports, payloadOf(batch, mark)); {
	case kind == responseSegment && mark.FromServer: // behind a hole, the assembler would go on copying a whole download
		status.sides[side] = detached
	case kind == requestSegment && status.guessedStart: // it may lie before that start
		a.readAlone(batch, mark, status)
	}
}

// shouldAttach decides on a segment of a direction whose SYN was missed. The assembler
// would copy all of that direction while it waits for earlier bytes, so it is given
// none until a segment looks like the start of a request.
func (a *analyser) shouldAttach(batch *session.Batch, mark *session.Mark, status *status) bool {
	side := mark.Side()
	layers := &batch.Layers[mark.Packet]
	payload := payloadOf(batch, mark)
	seq, _, _ := layers.TCPSequence(batch.Packets[mark.Packet].Frame())
	// Once both ends have sent something unknown, the session is past any hello.
	other := status.sides[1-side]
	mayBeEarly := status.sides[side] < maxEarly && (other == 0 || other >= detached && !mark.FromServer)
	switch kind := classifySegment(portsOf(layers), payload); {
	case kind == requestSegment:
		if status.sides[side] == 0 { // nothing has come that could lie before it
			a.rowOf(batch, mark, status).shortcut.StartAt(side, seq)
			status.guessedStart = true
		}
		return true
	case kind == shortSegment && mayBeEarly:
		return true
	case kind == responseSegment:
		a.readAlone(batch, mark, status) // to learn its protocol
		if mark.FromServer || !mayBeEarly {
			status.sides[side] = detached
			return false
		}
	case mayBeEarly:
		status.early = a.early.add(mark.Row, status.early, earlySegment{side, seq, payload})
	}
	status.sides[side]++
	return false
}

// readAlone reads a segment apart from its stream.
func (a *analyser) readAlone(batch *session.Batch, mark *session.Mark, status *status) {
	var alone Stream
	a.parser.ReadStream(&alone, a.rowOf(batch, mark, status).ports, payloadOf(batch, mark))
	a.parser.ResetStream(&alone)
}

// readStream receives ordered bytes from the assembler.
func (a *analyser) readStream(stream session.Stream, data []byte, afterGap bool) error {
	r := a.switchTo(stream.Row)
	side := 0
	if stream.FromServer {
		side = 1
	}
	state := &r.streams[side]
	a.delivered = a.delivered || stream == a.adding
	if afterGap {
		r.droppedMessage = r.droppedMessage || state.inMessage()
		a.parser.skipHole(state)
	}
	a.parser.ReadStream(state, r.ports, data)
	if state.Finished() {
		a.current.sides[side] = detached
		if r.streams[1-side].Finished() {
			a.assembler.Release(stream.Ref)
		}
	}
	return nil
}

// release frees the names once they are over the budget.
func (a *analyser) release() {
	if a.store.linked != nil {
		a.store.linked, a.store.links = nil, nil
		a.store.table.seal()
	}
}

// Finish implements session.Analyser. It frees all but the results.
func (a *analyser) Finish() error {
	err := a.assembler.Finish()
	a.store.linked = nil
	a.early = earlySegments{}
	a.assembler, a.joiner = nil, nil
	a.finished()
	return err
}
