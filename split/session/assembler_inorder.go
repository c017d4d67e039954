package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A FastPath is the state of the Assembler's fast path for one session. That path lasts
// while the segments come whole, in order and on one network, as they do to the end in
// most sessions. The caller stores this state, and meanwhile the Assembler stores nothing.
// The zero value has seen nothing.
type FastPath struct{ sides [2]fastSide }

// A fastSide is the little of a direction that the fast path needs.
type fastSide struct {
	// start is the sequence number of the stream's first byte, and next is the one that is expected.
	start, next uint32
	network     network
	seconds     uint16
	opening     opening
	phase       phase
}

// A phase is how far one side has got on the fast path.
type phase uint8

const (
	unopened   phase = iota
	started          // by StartAt, and no packet has followed
	flowing          // since StartAt
	opened           // by a SYN
	assembling       // the side has left the fast path
)

// StartAt settles where a side's stream begins, if nothing of it has been added.
// The start of a stream whose SYN was missed then need not be held.
func (s *FastPath) StartAt(side int, seq uint32) {
	if s.sides[side].phase == unopened {
		s.sides[side] = fastSide{start: seq, next: seq, phase: started}
	}
}

// AddFast is like Add, but takes the fast path while it can. It does not keep to AssemblerOptions.InTurn.
func (a *Assembler) AddFast(s *FastPath, b *Batch, mark *Mark) {
	side, stream := &s.sides[mark.Side()], Stream{mark.Ref(), mark.FromServer}
	if side.phase <= started {
		side.network = networkOf(b, mark)
		side.seconds = uint16(mark.Seconds)
	}
	if side.phase == assembling || !a.addInOrder(stream, side, b, mark) {
		a.advance(b, int(mark.Packet))
		a.leaveFastPath(side, stream)
		a.add(b, mark)
	}
}

// AddCopy adds the payload of an earlier packet, which the caller has kept. The stream leaves the fast path.
func (a *Assembler) AddCopy(s *FastPath, stream Stream, seq uint32, data []byte) {
	side := &s.sides[sideOf(stream.FromServer)]
	a.leaveFastPath(side, stream)
	a.accept(stream, seq, segment{data: data, length: uint32(len(data))}, side.sender())
}

func (s *fastSide) sender() sender { return sender{network: s.network, seconds: s.seconds} }

func (a *Assembler) leaveFastPath(side *fastSide, stream Stream) {
	if side.phase != unopened && side.phase != assembling {
		d := a.firstOf(stream)
		d.begin(side.start, side.sender())
		d.next, d.furthest = d.start+int64(side.next-side.start), side.next
		d.syn, d.hasSYN = side.start, side.phase == opened
		d.startKnown, d.opening = true, side.opening
		if d.overlapped {
			a.overlaps[stream.Ref].adopt(d)
		}
	}
	side.phase = assembling
}

// addInOrder emits a packet's new bytes. It does nothing, and reports false, if the packet needs the general path.
func (a *Assembler) addInOrder(stream Stream, side *fastSide, b *Batch, mark *Mark) (added bool) {
	packet, layers := &b.Packets[mark.Packet], &b.Layers[mark.Packet]
	frame := packet.Frame()
	header, hasHeader := dissect.ReadTCP(frame, layers)
	if !hasHeader || layers.Fragment != 0 || networkOf(b, mark) != side.network {
		return false
	}
	data := frame[layers.Payload:layers.End]
	repeated := side.next - header.Seq // which wraps to a large number after a hole
	switch {
	case header.Has(dissect.RST):
	case header.Has(dissect.SYN):
		if len(data) > 0 || side.phase != unopened {
			return len(data) == 0 && side.phase == opened && header.DataSeq() == side.start
		}
		side.start, side.next, side.phase = header.DataSeq(), header.DataSeq(), opened
	case side.phase == unopened, repeated > min(side.next-side.start, dissect.FirstFlight), wireEnd(*packet, layers) != uint64(layers.End):
		return false
	case int(repeated) < len(data):
		if side.opening.length == 0 {
			side.opening, side.phase = openingOf(data), max(side.phase, flowing)
		}
		side.next, side.seconds = header.Seq+uint32(len(data)), uint16(mark.Seconds)
		if a.err == nil {
			a.err = a.emit(stream, data[repeated:], false)
		}
	}
	return true
}
