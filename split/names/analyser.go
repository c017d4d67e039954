package names

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names/signature"
	"github.com/capsplit/capsplit/split/session"
)

// A status is the little that is kept for every session, and all that most packets need.
type status struct {
	// early is the place of the session's latest early segment, or 0.
	early uint32
	recognition
	// sides has the client's direction and then the server's.
	sides  [2]attachment
	sawSYN [2]bool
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

// An analyser finds the protocols and names of one shard's sessions. It passes their bytes to a
// Parser, and detaches from a direction as soon as that can hold no more names.
type analyser struct {
	statuses   session.Column[status]
	rows       session.Column[row]
	rowCount   session.Row
	store      store
	early      earlySegments
	parser     *Parser
	recogniser *signature.Recogniser
	assembler  *session.Assembler
	joiner     *session.DatagramJoiner
	finished   func()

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
	// ending is set while holes are given up at the end. A longer capture might fill them, so no side is detached then.
	ending bool
}

func newAnalyser(o *AnalyserOptions, table *nameTable, bufferBytes int) *analyser {
	a := &analyser{joiner: session.NewDatagramJoiner(o.Tunnel, bufferBytes), finished: func() {}}
	a.store = store{options: o, table: table, linked: map[rowAndID]struct{}{}}
	a.parser = NewParser(bufferBytes, func(f *Finding) {
		a.settle(&a.current.recognition, f.App)
		a.store.learn(a.current.number, &a.current.record, f)
	})
	a.recogniser = newRecogniser()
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
			// Without a SYN the assembler would hold the bytes back, or never get them.
			if status.isOpen(mark.Side()) && !status.sawSYN[mark.Side()] {
				a.recogniseStream(status, mark.Side(), portsOf(layers), payloadOf(batch, mark))
			}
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
	status.sides[mark.Side()] = attached
	payload, begins := a.joiner.Payload(batch, mark)
	if !begins {
		return
	}
	r := a.rowOf(batch, mark, status)
	state := (*Datagrams)(&r.streams[mark.Side()])
	a.parser.ReadDatagram(state, r.ports, payload)
	if status.isOpen(mark.Side()) {
		a.recogniseDatagram(batch, mark, status, payload)
	}
	if state.finished() {
		status.sides[mark.Side()] = detached
	}
	if status.sides == [2]attachment{detached, detached} {
		a.conclude(&status.recognition)
	}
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
	a.ending = true
	err := a.assembler.Finish()
	for row := range a.rowCount {
		a.conclude(&a.statuses.Known(row).recognition)
	}
	a.store.linked = nil
	a.early = earlySegments{}
	a.assembler, a.joiner, a.recogniser = nil, nil, nil
	a.finished()
	return err
}
