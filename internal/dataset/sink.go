package dataset

import (
	"cmp"
	"encoding/binary"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A rowSink fills the rows of one capture. A session's row is its number, after the rows of earlier captures.
type rowSink struct {
	*Model
	x, lengths *arrayWriter
	firstRow   int
	tracker    *session.Tracker
	// full and fills are indexed by a session's number. Most packets find their row
	// full, so that flag is kept apart, where it stays in the cache.
	full   session.Column[bool]
	fills  session.Column[rowProgress]
	values []byte
	own    ownStatistics
}

// A rowProgress says what a row holds so far.
type rowProgress struct {
	rowFill
	// previous is the time of the row's latest packet.
	previous pcapio.Time
	hasBytes bool
}

func (s *rowSink) UseTracker(tracker *session.Tracker) { s.tracker = tracker }

func (s *rowSink) Write(batch *session.Batch) error {
	if s.statistics && !s.hasOwnStatistics() {
		return nil
	}
	marks := s.tracker.Marks(batch)
	for i := range marks {
		if mark := &marks[i]; !*s.full.At(session.Row(mark.Number)) {
			s.add(mark, &sessionPacket{packet: &batch.Packets[mark.Packet], layers: &batch.Layers[mark.Packet], fromServer: mark.FromServer})
		}
	}
	s.own.endBatch(batch)
	return cmp.Or(s.x.Err(), s.lengths.Err())
}

func (s *rowSink) add(mark *session.Mark, p *sessionPacket) {
	if s.withPayload && session.PayloadSize(p.packet, p.layers) == 0 {
		return
	}
	f := s.fills.At(session.Row(mark.Number))
	row := s.firstRow + int(mark.Number)
	slot := int(f.Packets)
	p.length = mark.Wire
	if s.layout.Bare {
		p.length = bareLength(p.packet, p.layers)
	}
	switch {
	case s.statistics:
		s.own.add(*mark, slot == 0, p.length)
		f.Packets++
	case s.holdsBytes():
		taken := s.layout.add(s.x, row, &f.rowFill, p.packet.Frame(), p.layers)
		f.hasBytes = f.hasBytes || taken > 0
		if s.hasSlots() {
			s.putLength(row, slot, taken)
		}
	default:
		now := p.packet.Time()
		if slot > 0 {
			p.gap = session.Seconds(f.previous, now)
		}
		s.values = s.values[:0]
		for _, feature := range s.features {
			s.values = appendFloat(s.values, feature.of(p))
		}
		s.x.put(row, slot*len(s.values), s.values)
		f.previous = now
		f.Packets++
	}
	*s.full.At(session.Row(mark.Number)) = s.layout.isFull(f.rowFill)
}

func (s *rowSink) putLength(row, slot, length int) {
	s.values = binary.LittleEndian.AppendUint32(s.values[:0], uint32(length))
	s.lengths.put(row, 4*slot, s.values)
}

// complete writes the length of a row whose packets have all come, and reports whether it is all padding.
func (s *rowSink) complete(number int) (empty bool) {
	f := s.fills.At(session.Row(number))
	row := s.firstRow + number
	switch {
	case s.statistics:
		s.putLength(row, 0, s.row.size()/4)
		return s.hasOwnStatistics() && f.Packets == 0
	case !s.holdsBytes():
		s.putLength(row, 0, int(f.Packets))
		return f.Packets == 0
	case !s.hasSlots():
		s.putLength(row, 0, int(f.Bytes))
	}
	return !f.hasBytes
}

func (*rowSink) Flush() error  { return nil }
func (*rowSink) Finish() error { return nil }
