package session

import (
	"slices"
)

// maxOverlapping is how many directions of one session are kept apart. The oldest makes way for one more.
const maxOverlapping = 32

// An overlap is a session with several connections at once. Each has a number, which its
// two directions share. One is current and is emitted as it comes, while the bytes of the
// others are held. Another becomes current only when its bytes have waited for too long,
// so whoever reads a stream gets each connection in long runs, and needs no state for each.
type overlap struct {
	// directions has those of both sides, oldest first.
	directions []*direction
	// current is valid if hasCurrent.
	current, newest uint8
	hasCurrent      bool
	// lastEmitted is the direction of each side whose bytes were emitted last, or nil.
	lastEmitted [2]*direction
	// deadline is when all that is held has expired, unless another packet comes.
	deadline uint64
}

// HasOverlap reports whether a session has several connections at once, so that another
// one's bytes may follow those that are being emitted.
func (a *Assembler) HasOverlap(ref Ref) bool { return a.overlapOf(ref) != nil }

// overlapOf returns nil for a session without an overlap. It ends one that is past its
// deadline, so that no result depends on when endSilentOverlaps runs.
func (a *Assembler) overlapOf(ref Ref) *overlap {
	o := a.overlaps[ref]
	if o != nil && o.deadline < a.expired {
		a.endOverlap(ref, o)
		return nil
	}
	return o
}

// firstOf returns the direction that the stream table has for a stream whose packet has come.
func (a *Assembler) firstOf(stream Stream) *direction {
	first := a.streams.of(stream)
	if first.overlapped {
		if o := a.overlapOf(stream.Ref); o != nil {
			o.deadline = a.clock + a.holdLimit
		}
	}
	return first
}

// directionsLike returns the directions that a segment for first's stream may belong to, and
// perhaps those of the other side. They are valid until the next call.
func (a *Assembler) directionsLike(first *direction) []*direction {
	if first.overlapped {
		return a.overlaps[first.stream.Ref].directions
	}
	a.only[0] = first
	return a.only[:]
}

// addDirection adds a direction that begins near seq beside those of first's stream.
func (a *Assembler) addDirection(first *direction, seq uint32, from sender) *direction {
	if !first.overlapped {
		a.beginOverlap(first.stream.Ref)
	}
	o := a.overlaps[first.stream.Ref]
	if len(o.directions) == maxOverlapping {
		a.flush(o.directions[0])
		o.directions = slices.Delete(o.directions, 0, 1)
	}
	d := &direction{stream: first.stream, overlapped: first.overlapped, released: first.released, connection: o.connectionFor(first.stream, from)}
	d.begin(seq, from)
	o.directions = append(o.directions, d)
	return d
}

func (a *Assembler) beginOverlap(ref Ref) {
	o := &overlap{deadline: a.clock + a.holdLimit}
	for _, fromServer := range [...]bool{false, true} {
		d := a.streams.of(Stream{ref, fromServer})
		d.overlapped = true
		if d.seen {
			o.adopt(d)
		}
	}
	a.overlaps[ref] = o
}

// adopt adds a direction of the connection that the session had before the overlap.
func (o *overlap) adopt(d *direction) {
	o.directions = slices.Insert(o.directions, 0, d)
	o.hasCurrent = o.hasCurrent || d.next > d.start || d.waiting != nil
	if d.next > d.start {
		o.lastEmitted[sideOf(d.stream.FromServer)] = d
	}
}

// connectionFor returns the number for a new direction. That is the number of the opposite
// direction that it most likely answers, if some have no answer yet.
func (o *overlap) connectionFor(stream Stream, from sender) uint8 {
	var best *direction
	var bestFit fit
	for _, d := range o.directions {
		if !from.hasAck || d.stream == stream || o.opposite(d) != nil {
			continue
		}
		f := fit(abs(d.position(from.ack) - d.position(d.furthest)))
		if !d.isOn(from.network) {
			f += fitOtherNetwork
		}
		if best == nil || f < bestFit {
			best, bestFit = d, f
		}
	}
	if best != nil {
		return best.connection
	}
	o.newest++
	return o.newest
}

// opposite returns the other direction of the same connection, or nil.
func (o *overlap) opposite(d *direction) *direction {
	for _, other := range o.directions {
		if other.connection == d.connection && other.stream != d.stream {
			return other
		}
	}
	return nil
}

// holdsBack reports whether another connection than the direction's is current.
func (o *overlap) holdsBack(d *direction) bool { return o.hasCurrent && o.current != d.connection }

// noteEmitted makes a direction's connection the current one, and reports whether the
// stream's last bytes were those of another.
func (o *overlap) noteEmitted(d *direction) (switched bool) {
	last := &o.lastEmitted[sideOf(d.stream.FromServer)]
	switched = *last != nil && *last != d
	*last = d
	o.current, o.hasCurrent = d.connection, true
	return switched
}

// makeCurrent emits what a connection holds, as far as the holes in it allow.
func (a *Assembler) makeCurrent(d *direction) {
	o := a.overlaps[d.stream.Ref]
	o.current, o.hasCurrent = d.connection, true
	for next := a.nextInTurn(d); next != nil && (!next.startKnown || next.reaches(next.waiting.at)); next = a.nextInTurn(d) {
		a.skipHole(next)
	}
}

// endOverlap keeps only one direction of each side, of a session that holds nothing.
func (a *Assembler) endOverlap(ref Ref, o *overlap) {
	for side, kept := range o.lastEmitted {
		first := a.streams.of(Stream{ref, side == 1})
		if kept == nil {
			kept = first
		}
		*first = *kept
		first.overlapped, first.connection = false, 0
	}
	delete(a.overlaps, ref)
}

// endSilentOverlaps frees the memory of the overlaps that are past their deadline.
func (a *Assembler) endSilentOverlaps() {
	for ref := range a.overlaps {
		a.overlapOf(ref)
	}
}

// releaseOverlap stops emitting the directions of a session. They may be in use by the
// call under way, so freeReleased drops their segments later.
func (a *Assembler) releaseOverlap(ref Ref) {
	if o := a.overlaps[ref]; o != nil {
		for _, d := range o.directions {
			d.release()
		}
		a.released = append(a.released, o.directions...)
		delete(a.overlaps, ref)
	}
}

// freeReleased drops the held segments of the released sessions, and frees their states.
func (a *Assembler) freeReleased() {
	for _, d := range a.released {
		d.dropWaiting()
	}
	a.released = nil
	a.streams.freeReleased()
}
