package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A FastPath is the state of the Assembler's fast path for one session. That path lasts
// while the segments come whole and in order, as they do to the end in most sessions.
// The caller stores this state, and meanwhile the Assembler stores nothing. The zero
// value has seen nothing.
type FastPath struct {
	// next is the sequence number that each side is expected to send.
	next   [2]uint32
	phases [2]phase
}

// A phase is how far one side has got on the fast path.
type phase uint8

const (
	unopened   phase = iota
	opened           // by a SYN, and nothing has followed
	flowing          // data has come in order
	assembling       // the side has left the fast path
)

// StartAt settles where a side's stream begins, if nothing of it has been added.
// The start of a stream whose SYN was missed then need not be held.
func (s *FastPath) StartAt(side int, seq uint32) {
	if s.phases[side] == unopened {
		s.next[side] = seq
		s.phases[side] = flowing
	}
}

// AddFast is like Add, but takes the fast path while it can. It does not keep to AssemblerOptions.InTurn.
func (a *Assembler) AddFast(s *FastPath, b *Batch, mark *Mark) {
	side, stream := mark.Side(), Stream{mark.Ref(), mark.FromServer}
	if s.phases[side] == assembling || !a.addInOrder(stream, &s.next[side], &s.phases[side], b, mark) {
		a.leaveFastPath(s, stream)
		a.Add(b, mark)
	}
}

// AddCopy adds the payload of an earlier packet, which the caller has kept. The stream leaves the fast path.
func (a *Assembler) AddCopy(s *FastPath, stream Stream, seq uint32, data []byte) {
	a.leaveFastPath(s, stream)
	a.accept(a.streams.of(stream), seq, segment{data: data, length: uint32(len(data))})
}

func (a *Assembler) leaveFastPath(s *FastPath, stream Stream) {
	side := sideOf(stream.FromServer)
	if phase := s.phases[side]; phase == opened || phase == flowing {
		d := a.streams.of(stream)
		a.open(d, s.next[side])
		d.hasSYN = phase == opened // once data has come, the SYN's number is not known
	}
	s.phases[side] = assembling
}

// addInOrder emits a packet's new bytes. It does nothing, and reports false, if the packet needs the general path.
func (a *Assembler) addInOrder(stream Stream, next *uint32, phase *phase, b *Batch, mark *Mark) (added bool) {
	packet, layers := &b.Packets[mark.Packet], &b.Layers[mark.Packet]
	frame := packet.Frame()
	header, hasHeader := dissect.ReadTCP(frame, layers)
	if !hasHeader || layers.Fragment != 0 {
		return false
	}
	data := frame[layers.Payload:layers.End]
	repeated := *next - header.Seq // which wraps to a large number after a hole
	switch {
	case header.Has(dissect.RST):
	case header.Has(dissect.SYN):
		if len(data) > 0 || *phase == flowing {
			return false
		}
		*next = header.DataSeq()
		*phase = opened
	case *phase == unopened, repeated > dissect.FirstFlight, wireEnd(*packet, layers) != uint64(layers.End):
		return false
	case int(repeated) < len(data):
		*next = header.Seq + uint32(len(data))
		*phase = flowing
		if a.err == nil {
			a.err = a.emit(stream, data[repeated:], false)
		}
	}
	return true
}
