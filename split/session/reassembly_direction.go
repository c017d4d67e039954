package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// farAway is a distance in sequence numbers that no reordering explains.
const farAway = 16 << 20

// A direction is one side's stream. Positions are sequence numbers that do not
// wrap: the low 32 bits are what the packets say.
type direction struct {
	stream Stream
	// start is the earliest position of the present run of data, and next is
	// the position of the next byte to emit.
	start, next int64
	waiting     *heldSegment // a heap
	// seen says that start and next mean something.
	seen bool
	// anchored says that it is settled where the stream begins. Without a SYN an
	// earlier segment may yet come, so the start is waited for like a hole.
	anchored bool
	// syn is the sequence number that follows the SYN, if hasSYN.
	syn    uint32
	hasSYN bool
	// atFIN says that next is the number that a FIN used up.
	atFIN bool
	// inGap says that the last thing was a hole, and broken that the next bytes do not follow those before.
	inGap, broken bool
	released      bool
}

func (d *direction) position(seq uint32) int64 {
	return d.next + int64(int32(seq-uint32(d.next)))
}

// open takes a SYN, whose stream begins at seq.
func (a *Assembler) open(d *direction, seq uint32) {
	late := d.seen && !d.hasSYN && uint32(d.start)-seq <= dissect.FirstFlight
	switch {
	case d.hasSYN && d.syn == seq:
		return
	case !late:
		a.restart(d, seq)
	case !d.anchored:
		d.start = d.position(seq)
		d.next = d.start
	}
	d.syn, d.hasSYN, d.anchored = seq, true, true
	a.drain(d)
}

// restart ends the direction's present connection, and expects another near seq.
func (a *Assembler) restart(d *direction, seq uint32) {
	for d.waiting != nil {
		if other := a.waitingOpposite(d); other != nil && other.waiting.deadline < d.waiting.deadline {
			a.skipHole(other)
		} else {
			a.skipHole(d)
		}
	}
	*d = direction{stream: d.stream, broken: d.seen, released: d.released, start: int64(seq), next: int64(seq), seen: true}
}

// accept emits a segment, holds it, or drops it as a retransmission.
func (a *Assembler) accept(d *direction, seq uint32, s segment) {
	empty := s.length == 0 && !s.fin
	// Data from long before the start is that of a connection whose SYN was missed.
	if !d.seen || !empty && d.position(seq) < d.start-farAway {
		a.restart(d, seq)
	}
	at := d.position(seq)
	if a.options.Eager && !empty && !d.anchored && (s.length != 1 || at != d.next-1) {
		d.start, d.next, d.anchored = at, at, true
	}
	switch {
	case empty:
	case d.reaches(at) && !a.awaitsTurn(d):
		a.deliver(d, at, s)
		a.drain(d)
	case !d.anchored && d.waiting == nil && s.length == 1 && at == d.next-1:
		// A keep-alive, whose byte lies just before the last bare acknowledgement.
	default:
		if !d.anchored && (d.waiting == nil || at < d.start) {
			d.start, d.next = at, at
		}
		a.held.hold(d, at, s, a.clock+a.patience)
	}
}

// waitingOpposite returns the other direction if its held data bears on this one's turn.
func (a *Assembler) waitingOpposite(d *direction) *direction {
	if a.options.InTurn {
		if other := a.directions.opposite(d); other != nil && other.waiting != nil {
			return other
		}
	}
	return nil
}

// awaitsTurn reports whether a segment must be held although no hole is before it.
// Once both directions may hold data, only age can say whose turn it is.
func (a *Assembler) awaitsTurn(d *direction) bool {
	return a.waitingOpposite(d) != nil
}

// reaches reports whether no hole lies before a position.
func (d *direction) reaches(at int64) bool {
	return d.anchored && (at <= d.next || d.atFIN && at == d.next+1)
}

// deliver emits what is new of a segment that the direction has reached.
func (a *Assembler) deliver(d *direction, at int64, s segment) {
	end := at + int64(s.length)
	if end > d.next {
		d.next, d.atFIN = max(d.next, at), false
		if repeated := d.next - at; repeated < int64(len(s.data)) {
			if a.err == nil && !d.released {
				a.err = a.emit(d.stream, s.data[repeated:], d.inGap || d.broken)
			}
			d.next, d.inGap, d.broken = at+int64(len(s.data)), false, false
		}
		a.skipTo(d, end)
	}
	d.atFIN = d.atFIN || s.fin && end == d.next
}

// drain delivers the held segments that the direction has reached, unless they must await their turn.
func (a *Assembler) drain(d *direction) {
	for d.waiting != nil && d.reaches(d.waiting.at) && !a.awaitsTurn(d) {
		a.deliverFirst(d)
	}
}

func (a *Assembler) deliverFirst(d *direction) {
	held := d.takeFirst()
	a.deliver(d, held.at, held.segment)
}

func (d *direction) takeFirst() *heldSegment {
	held := d.waiting
	d.waiting, held.done = merge(held.left, held.right), true
	return held
}

// skipHole delivers the direction's first held segment, and gives up on what lies before it.
func (a *Assembler) skipHole(d *direction) {
	// If a stray segment caused a long jump, the true stream will go on far
	// before the new start, and so not be taken for a retransmission.
	if d.waiting.at-d.next > farAway {
		d.start = d.waiting.at
	}
	d.anchored = true
	if !d.reaches(d.waiting.at) {
		a.skipTo(d, d.waiting.at)
	}
	a.deliverFirst(d)
	a.drain(d)
}

func (a *Assembler) skipTo(d *direction, at int64) {
	if at <= d.next {
		return
	}
	if !d.inGap {
		a.gaps.Count++
	}
	a.gaps.Bytes += uint64(at - d.next)
	d.next, d.inGap, d.atFIN = at, true, false
}
