package names

import "github.com/capsplit/capsplit/split/session"

func (a *analyser) addSegment(batch *session.Batch, mark *session.Mark, status *status, isSYN bool) {
	side := mark.Side()
	wasUndecided := status.sides[side] < detached
	if wasUndecided && !isSYN && batch.Layers[mark.Packet].Fragment == 0 && !a.shouldAttach(batch, mark, status) {
		return
	}
	status.sides[side] = attached
	status.sawSYN[side] = status.sawSYN[side] || isSYN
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
		if state.Finished() && a.assembler.HasOverlap(stream.Ref) { // these may be another connection's bytes
			a.parser.ResetStream(state)
		}
	}
	a.parser.ReadStream(state, r.ports, data)
	if a.current.isOpen(side) && a.current.sawSYN[side] {
		a.recogniseStream(a.current.status, side, r.ports, data)
	}
	if state.Finished() && !a.assembler.HasOverlap(stream.Ref) {
		if !a.ending {
			a.current.sides[side] = detached
		}
		if r.streams[1-side].Finished() {
			a.assembler.Release(stream.Ref)
		}
	}
	return nil
}
