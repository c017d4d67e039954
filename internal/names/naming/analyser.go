package naming

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/names"
	"github.com/capsplit/capsplit/internal/reassembly"
	"github.com/capsplit/capsplit/internal/session"
	"github.com/capsplit/capsplit/internal/tcp"
)

// A row is all that is kept for a session. The arrays have the client's side and then the server's.
type row struct {
	record
	ports    names.Ports
	streams  [2]names.Stream
	shortcut reassembly.Shortcut
}

// A side says how much more of a TCP direction is wanted: it counts the segments
// that the assembler has held back and that looked like nothing, up to unwanted.
type side uint8

const (
	unwanted side = 64
	// wanted is for a direction that has been seen to ask for something.
	wanted side = 255
)

// An analyser serves one shard.
type analyser struct {
	// sides is apart from rows because it is all that most packets need.
	sides     session.Column[[2]side]
	rows      session.Column[row]
	rowCount  session.Row
	store     store
	parser    *names.Parser
	assembler *reassembly.Assembler
	joiner    *reassembly.Joiner
	finished  func()

	// current is the session that the parser is reading.
	current session.Row
	// delivered says that the assembler has passed on bytes of the packet at hand.
	delivered bool
	adding    reassembly.Stream
}

func newAnalyser(tunnel dissect.Tunnel, budget int) *analyser {
	a := &analyser{joiner: reassembly.NewJoiner(tunnel, budget), finished: func() {}}
	a.store.linked = map[rowAndText]struct{}{}
	a.parser = names.NewParser(budget, func(f *names.Finding) { a.store.learn(a.current, &a.rows.At(a.current).record, f) })
	a.assembler = reassembly.New(reassembly.Options{Tunnel: tunnel}, a.readStream)
	return a
}

// Analyse implements session.Analyser.
func (a *analyser) Analyse(w *bucket.Window, marks []session.Mark) error {
	for i := range marks {
		mark := &marks[i]
		layers := &w.Layers[mark.Packet]
		if mark.Began {
			a.rows.At(mark.Row).ports = names.Ports{layers.Flow.SrcPort, layers.Flow.DstPort}
			a.rowCount = max(a.rowCount, mark.Row+1)
		}
		opens := layers.TCPFlags&tcp.SYN != 0
		if !opens && (layers.Payload == layers.End && layers.Fragment == 0 || a.sides.At(mark.Row)[mark.Side()] == unwanted) || !layers.Flow.IsSession() {
			continue
		}
		if layers.Flow.Protocol == dissect.TCP {
			a.addSegment(w, mark, opens)
		} else {
			a.addDatagram(w, mark)
		}
	}
	return a.assembler.EndWindow(w)
}

func (a *analyser) addDatagram(w *bucket.Window, mark *session.Mark) {
	payload, begins := a.joiner.Payload(w, mark)
	if !begins {
		return
	}
	r := a.rows.At(mark.Row)
	state := (*names.Datagrams)(&r.streams[mark.Side()])
	a.current = mark.Row
	if a.parser.ReadDatagram(state, r.ports, payload); state.Finished() {
		a.sides.At(mark.Row)[mark.Side()] = unwanted
	}
}

func (a *analyser) addSegment(w *bucket.Window, mark *session.Mark, opens bool) {
	r, s := a.rows.At(mark.Row), &a.sides.At(mark.Row)[mark.Side()]
	if opens { // the ports may be in use for another connection
		if *s = 0; r.streams[mark.Side()].Finished() {
			a.parser.ResetStream(&r.streams[mark.Side()])
		}
	}
	a.adding, a.delivered = reassembly.Stream{Ref: mark.Ref(), FromServer: mark.FromServer}, false
	a.assembler.AddBy(&r.shortcut, w, mark)
	if a.delivered || opens || *s >= unwanted {
		return
	}
	// The assembler copies what it holds, which is everything in a direction whose
	// SYN was missed. So a glance must tell when there is no point in going on.
	layers := &w.Layers[mark.Packet]
	switch asks, answers := names.Glance(r.ports, w.Packets[mark.Packet].Frame()[layers.Payload:layers.End]); {
	case asks:
		*s = wanted
	case answers && mark.FromServer:
		*s = unwanted
	case r.app != names.HTTP:
		*s++
	}
}

func (a *analyser) readStream(stream reassembly.Stream, data []byte, afterGap bool) error {
	r, sides, i := a.rows.At(stream.Row), a.sides.At(stream.Row), 0
	if stream.FromServer {
		i = 1
	}
	a.current, a.delivered = stream.Row, a.delivered || stream == a.adding
	if afterGap {
		a.parser.SkipStream(&r.streams[i], names.UnknownSize)
	}
	if a.parser.ReadStream(&r.streams[i], r.ports, data); r.streams[i].Finished() {
		if sides[i] = unwanted; r.streams[1-i].Finished() {
			a.assembler.Release(stream.Ref)
		}
	}
	return nil
}

// Finish implements session.Analyser.
func (a *analyser) Finish() error {
	err := a.assembler.Finish()
	a.store.linked, a.store.texts.places, a.assembler, a.joiner = nil, nil, nil, nil
	a.finished()
	return err
}
