package session

// maxReordering is the greatest distance in sequence numbers that reordering can explain.
const maxReordering = 16 << 20

// A direction is one side's stream in one connection. Positions are sequence numbers that do not
// wrap: the low 32 bits are what the packets say.
type direction struct {
	stream Stream
	// furthest is the sequence number after the furthest segment, emitted or held.
	furthest uint32
	// start is the earliest position of the present run of data, and next is
	// the position of the next byte to emit.
	start, next int64
	waiting     *heldSegment // the root of a heap, by position
	// syn is the sequence number that follows the SYN, if hasSYN.
	syn uint32
	// network is where the direction was first seen, and seconds when it was last seen.
	network network
	seconds uint16
	opening opening
	// overlapped says that the session has an overlap, in which connection is the number of this one.
	connection uint8
	overlapped bool
	// onManyNetworks says that the SYN was seen on another network too.
	onManyNetworks bool
	// closed says that a FIN, a reset or the next connection's SYN has been seen.
	closed bool
	// seen says that start and next are valid.
	seen bool
	// startKnown says that it is settled where the stream begins. Without a SYN an
	// earlier segment may yet come, so the start is waited for like a hole.
	startKnown bool
	hasSYN     bool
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

// begin makes an unused direction expect a stream near seq.
func (d *direction) begin(seq uint32, from sender) {
	d.start, d.next, d.furthest = int64(seq), int64(seq), seq
	d.network, d.seconds = from.network, from.seconds
	d.seen = true
}

// open takes the direction's SYN, whose stream begins at seq.
func (a *Assembler) open(d *direction, seq uint32) {
	if d.hasSYN {
		return
	}
	if !d.startKnown {
		d.startAt(d.position(seq))
	}
	d.syn, d.hasSYN = seq, true
	d.startKnown = true
	a.drain(d)
}

// startAt moves the start of a direction that has emitted nothing.
func (d *direction) startAt(at int64) {
	if at != d.start {
		d.opening = opening{}
	}
	d.start, d.next = at, at
}

// restart ends the direction's present connection, and expects another near seq.
func (a *Assembler) restart(d *direction, seq uint32, from sender) {
	a.flush(d)
	*d = direction{stream: d.stream, restarted: d.seen, released: d.released}
	d.begin(seq, from)
}

// flush emits all that a direction holds.
func (a *Assembler) flush(d *direction) {
	for d.waiting != nil {
		a.skipHole(a.nextInTurn(d))
	}
}

// accept takes a segment that has no SYN.
func (a *Assembler) accept(stream Stream, seq uint32, s segment, from sender) {
	if d := a.route(stream, seq, s, from); d != nil {
		a.acceptIn(d, seq, s, from)
	}
}

// acceptIn emits a segment of a direction, holds it, or drops it as a retransmission.
func (a *Assembler) acceptIn(d *direction, seq uint32, s segment, from sender) {
	at := d.position(seq)
	d.seconds = from.seconds
	isKeepAlive := !d.startKnown && d.waiting == nil && s.length == 1 && at == d.next-1 // just before the last bare acknowledgement
	if s.length == 0 && !s.fin || isKeepAlive {
		return
	}
	if !d.startKnown && (d.waiting == nil || at < d.start) {
		d.startAt(at)
	}
	d.note(at, s, from)
	if d.reaches(at) && !a.awaitsTurn(d) {
		a.deliver(d, at, s)
		a.drain(d)
	} else {
		a.held.hold(d, at, s, a.clock+a.holdLimit)
	}
}

// note records what routing needs to know of a segment.
func (d *direction) note(at int64, s segment, from sender) {
	d.closed = d.closed || s.fin
	if end := at + int64(s.length); end > d.position(d.furthest) {
		d.furthest = uint32(end)
	}
	if at == d.start && d.opening.length == 0 && len(s.data) > 0 {
		d.opening, d.network = openingOf(s.data), from.network
	}
}

// waitingOpposite returns the other direction if both are emitted in turn and it holds data. Otherwise it returns nil.
func (a *Assembler) waitingOpposite(d *direction) (other *direction) {
	switch {
	case !a.options.InTurn:
	case d.overlapped:
		other = a.overlaps[d.stream.Ref].opposite(d)
	default:
		other = a.streams.opposite(d)
	}
	if other == nil || other.waiting == nil {
		return nil
	}
	return other
}

// nextInTurn returns the direction, or its opposite if that holds older data. It returns nil if neither holds any.
func (a *Assembler) nextInTurn(d *direction) *direction {
	other := a.waitingOpposite(d)
	if d.waiting == nil || other != nil && other.waiting.deadline < d.waiting.deadline {
		return other
	}
	return d
}

// awaitsTurn reports whether a segment must be held although no hole is before it.
// While the other direction holds data, segments are emitted in order of age.
func (a *Assembler) awaitsTurn(d *direction) bool {
	return a.isHeldBack(d) || a.waitingOpposite(d) != nil
}

// isHeldBack reports whether the direction waits for another connection of its session.
func (a *Assembler) isHeldBack(d *direction) bool {
	return d.overlapped && a.overlaps[d.stream.Ref].holdsBack(d)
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
			switched := d.overlapped && a.overlaps[d.stream.Ref].noteEmitted(d)
			if a.err == nil && !d.released {
				a.err = a.emit(d.stream, s.data[repeated:], d.inGap || d.restarted || switched)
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

func (d *direction) release() { d.released, d.overlapped = true, false }

func (d *direction) dropWaiting() {
	for d.waiting != nil {
		d.takeFirst()
	}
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
