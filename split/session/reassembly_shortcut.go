package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Shortcut follows a session for as long as its segments come whole and in order,
// which most do to the end. The caller keeps it, and meanwhile the Assembler keeps
// nothing. The zero Shortcut has seen nothing.
type Shortcut struct {
	next   [2]uint32
	stages [2]stage
}

type stage uint8

const (
	unopened stage = iota
	opened         // by a SYN, and nothing has followed
	flowing
	assembling // the Assembler has taken over
)

// StartAt settles where a side's stream begins, if nothing of it has been added.
// That spares holding the start of a stream whose SYN was missed.
func (s *Shortcut) StartAt(side int, seq uint32) {
	if s.stages[side] == unopened {
		s.next[side], s.stages[side] = seq, flowing
	}
}

// AddBy is Add for a session with a Shortcut. It does not suit Options.InTurn.
func (a *Assembler) AddBy(s *Shortcut, window *Batch, mark *Mark) {
	next, stage := &s.next[mark.Side()], &s.stages[mark.Side()]
	stream := Stream{mark.Ref(), mark.FromServer}
	if *stage == assembling || !a.takeShortcut(stream, next, stage, window, mark) {
		a.takeOver(s, stream)
		a.Add(window, mark)
	}
}

// AddCopy is AddBy for the payload of an earlier packet, which the caller has kept.
func (a *Assembler) AddCopy(s *Shortcut, stream Stream, seq uint32, data []byte) {
	a.takeOver(s, stream)
	a.accept(a.directions.of(stream), seq, segment{data: data, length: uint32(len(data))})
}

func (a *Assembler) takeOver(s *Shortcut, stream Stream) {
	i := sideOf(stream.FromServer)
	if stage := s.stages[i]; stage == opened || stage == flowing {
		d := a.directions.of(stream)
		a.open(d, s.next[i])
		d.hasSYN = stage == opened // if not, the number of the SYN is no longer known
	}
	s.stages[i] = assembling
}

func (a *Assembler) takeShortcut(stream Stream, next *uint32, stage *stage, window *Batch, mark *Mark) (taken bool) {
	packet, layers := &window.Packets[mark.Packet], &window.Layers[mark.Packet]
	frame := packet.Frame()
	header, hasHeader := dissect.ReadTCP(frame, layers)
	if !hasHeader || layers.Fragment != 0 {
		return false
	}
	data, behind := frame[layers.Payload:layers.End], *next-header.Seq
	switch {
	case header.Has(dissect.RST):
	case header.Has(dissect.SYN):
		if len(data) > 0 || *stage == flowing {
			return false
		}
		*next, *stage = header.DataSeq(), opened
	case *stage == unopened, behind > dissect.FirstFlight, wireEnd(*packet, layers) != uint64(layers.End):
		return false
	case int(behind) < len(data):
		*next, *stage = header.Seq+uint32(len(data)), flowing
		if a.err == nil {
			a.err = a.emit(stream, data[behind:], false)
		}
	}
	return true
}
