package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// maxReordering is the greatest distance in sequence numbers that reordering can explain.
const maxReordering = 16 << 20

// A direction is one side's stream. Positions are sequence numbers that do not
// wrap: the low 32 bits are what the packets say.
type direction struct {
	stream Stream
	// start is the earliest position of the present run of data, and next is
	// the position of the next byte to emit.
	start, next int64
	waiting     *heldSegment // the root of a heap, by position
	// seen says that start and next are valid.
	seen bool
	// startKnown says that it is settled where the stream begins. Without a SYN an
	// earlier segment may yet come, so the start is waited for like a hole.
	startKnown bool
	// syn is the sequence number that follows the SYN, if hasSYN.
	syn    uint32
	hasSYN bool
	// atFIN says that next is the number that a FIN used up.
	atFIN bool
	// inGap says that a hole was skipped after the last bytes that were emitted.
	inGap bool
	// restarted says that a new connection has begun since then.
	restarted bool
	// released says that nothing more is to be emitted.
	released bool
}

// position returns the position nearest to next that has a sequence number.
func (d *direction) position(seq uint32) int64 {
	return d.next + int64(int32(seq-uint32(d.next)))
}

// open takes a SYN, whose stream begins at seq.
func (a *Assembler) open(d *direction, seq uint32) {
	// A late SYN is one of this connection that was captured after its data.
	late := d.seen && !d.hasSYN && uint32(d.start)-seq <= dissect.FirstFlight
	switch {
	case d.hasSYN && d.syn == seq:
		return
	case !late:
		a.restart(d, seq)
	case !d.startKnown:
		d.start = d.position(seq)
		d.next = d.start
	}
	d.syn, d.hasSYN = seq, true
	d.startKnown = true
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
	*d = direction{stream: d.stream, restarted: d.seen, released: d.released, start: int64(seq), next: int64(seq), seen: true}
}

// accept emits a segment, holds it, or drops it as a retransmission.
func (a *Assembler) accept(d *direction, seq uint32, s segment) {
	empty := s.length == 0 && !s.fin
	// Data from long before the start is that of a connection whose SYN was missed.
	if !d.seen || !empty && d.position(seq) < d.start-maxReordering {
		a.restart(d, seq)
	}
	at := d.position(seq)
	switch {
	case empty:
	case d.reaches(at) && !a.awaitsTurn(d):
		a.deliver(d, at, s)
		a.drain(d)
	case !d.startKnown && d.waiting == nil && s.length == 1 && at == d.next-1:
		// A keep-alive, whose byte lies just before the last bare acknowledgement.
	default:
		if !d.startKnown && (d.waiting == nil || at < d.start) {
			d.start, d.next = at, at
		}
		a.held.hold(d, at, s, a.clock+a.holdLimit)
	}
}

// waitingOpposite returns the other direction if both are emitted in turn and it holds data. Otherwise it returns nil.
func (a *Assembler) waitingOpposite(d *direction) *direction {
	if a.options.InTurn {
		if other := a.streams.opposite(d); other != nil && other.waiting != nil {
			return other
		}
	}
	return nil
}

// awaitsTurn reports whether a segment must be held although no hole is before it.
// While the other direction holds data, segments are emitted in order of age.
func (a *Assembler) awaitsTurn(d *direction) bool {
	return a.waitingOpposite(d) != nil
}

// reaches reports whether no hole lies before a position.
func (d *direction) reaches(at int64) bool {
	return d.startKnown && (at <= d.next || d.atFIN && at == d.next+1)
}

// deliver emits what is new of a segment that the direction has reached.
func (a *Assembler) deliver(d *direction, at int64, s segment) {
	end := at + int64(s.length)
	if end > d.next {
		d.next = max(d.next, at)
		d.atFIN = false
		if repeated := d.next - at; repeated < int64(len(s.data)) {
			if a.err == nil && !d.released {
				a.err = a.emit(d.stream, s.data[repeated:], d.inGap || d.restarted)
			}
			d.next = at + int64(len(s.data))
			d.inGap, d.restarted = false, false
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

// takeFirst removes the held segment with the lowest position.
func (d *direction) takeFirst() *heldSegment {
	held := d.waiting
	d.waiting = mergeHeaps(held.left, held.right)
	held.done = true
	return held
}

// skipHole delivers the direction's first held segment, and gives up on what lies before it.
func (a *Assembler) skipHole(d *direction) {
	// If a stray segment caused a long jump, the true stream will go on far
	// before the new start, and so not be taken for a retransmission.
	if d.waiting.at-d.next > maxReordering {
		d.start = d.waiting.at
	}
	d.startKnown = true
	if !d.reaches(d.waiting.at) {
		a.skipTo(d, d.waiting.at)
	}
	a.deliverFirst(d)
	a.drain(d)
}

// skipTo counts all before a position as missing.
func (a *Assembler) skipTo(d *direction, at int64) {
	if at <= d.next {
		return
	}
	if !d.inGap {
		a.gaps.Count++
	}
	a.gaps.Bytes += uint64(at - d.next)
	d.next = at
	d.inGap = true
	d.atFIN = false
}
