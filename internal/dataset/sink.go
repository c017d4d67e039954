package dataset

import (
	"cmp"
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A sink fills the rows of one capture. A session's row is its number, after the rows of earlier captures.
type sink struct {
	*Model
	x, lengths *ArrayWriter
	firstRow   int
	tracker    *session.Tracker
	// These are indexed by number. Most packets find their row full, so that is kept apart, where it stays in the cache.
	full   session.Column[bool]
	fills  session.Column[fill]
	values []byte
}

type fill struct {
	Fill
	// previous is the time of the row's latest packet.
	previous pcapio.Time
	hasBytes bool
}

func (s *sink) UseTracker(tracker *session.Tracker) { s.tracker = tracker }

func (s *sink) Write(w *session.Batch) error {
	if s.statistics {
		return nil
	}
	marks := s.tracker.Marks(w)
	for i := range marks {
		if mark := &marks[i]; !*s.full.At(session.Row(mark.Number)) {
			s.add(mark, &sample{packet: &w.Packets[mark.Packet], layers: &w.Layers[mark.Packet], fromServer: mark.FromServer})
		}
	}
	return cmp.Or(s.x.Err(), s.lengths.Err())
}

func (s *sink) add(mark *session.Mark, p *sample) {
	if s.withPayload && payloadSize(p.packet, p.layers) == 0 {
		return
	}
	f, row := s.fills.At(session.Row(mark.Number)), s.firstRow+int(mark.Number)
	if slot := int(f.Packets); s.holdsBytes() {
		taken := s.layout.Add(s.x, row, &f.Fill, p.packet.Frame(), p.layers)
		f.hasBytes = f.hasBytes || taken > 0
		if s.hasSlots() {
			s.putLength(row, slot, taken)
		}
	} else {
		now := p.packet.Time()
		if slot > 0 {
			p.gap = session.Seconds(f.previous, now)
		}
		s.values = s.values[:0]
		for _, feature := range s.features {
			s.values = appendFloat(s.values, feature.of(p))
		}
		s.x.Put(row, slot*len(s.values), s.values)
		f.previous, f.Packets = now, f.Packets+1
	}
	*s.full.At(session.Row(mark.Number)) = s.layout.IsFull(f.Fill)
}

func (s *sink) putLength(row, slot, length int) {
	s.values = binary.LittleEndian.AppendUint32(s.values[:0], uint32(length))
	s.lengths.Put(row, 4*slot, s.values)
}

// complete writes the length of a row whose packets have all come, and reports whether it is all padding.
func (s *sink) complete(number int) (empty bool) {
	f, row := s.fills.At(session.Row(number)), s.firstRow+number
	switch {
	case s.statistics:
		s.putLength(row, 0, s.row.Size()/4)
		return false
	case !s.holdsBytes():
		s.putLength(row, 0, int(f.Packets))
		return f.Packets == 0
	case !s.hasSlots():
		s.putLength(row, 0, int(f.Bytes))
	}
	return !f.hasBytes
}

func (*sink) Flush() error  { return nil }
func (*sink) Finish() error { return nil }
