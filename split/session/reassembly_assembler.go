package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// This file turns the segments of TCP directions into the bytes that
// were sent: in order, once each, and with nothing in place of what is missing.
//
// A segment that comes early is held until the hole before it is filled, or
// until Patience bytes of the capture have gone by. That clock counts every
// selected packet, whichever Assembler owns it, so neither the output nor the
// bound on held memory depends on windows or on the number of Assemblers.
//
// An Assembler does no I/O and is for one goroutine. It copies what it holds.

const (
	// Patience is how much of the capture may pass while a segment is held.
	Patience = 32 << 20
	// packetCost is added to the size of each record on the clock, to cover the
	// bookkeeping of a small segment.
	packetCost = 256
)

// A Stream is one direction of a session that a tracker has marked.
type Stream struct {
	Ref
	FromServer bool
}

// Emit receives the next bytes of a stream, and does not keep them. They do not
// follow the bytes before if afterGap is set, as at a hole or a new connection.
// After an error it is not called again.
type Emit func(stream Stream, data []byte, afterGap bool) error

// Gaps counts stretches that were sent but not captured.
type Gaps struct{ Count, Bytes uint64 }

// AssemblerOptions describe an Assembler.
type AssemblerOptions struct {
	// Tunnel is the depth to which the packets were dissected.
	Tunnel dissect.Tunnel
	// Eager starts a stream without a SYN at the first byte seen. That spares holding
	// its start, and loses any earlier bytes that are captured later.
	Eager bool
	// InTurn emits both directions of a session in the order in which their data was first seen.
	InTurn bool
}

// An Assembler follows many streams.
type Assembler struct {
	options  AssemblerOptions
	emit     Emit
	err      error
	patience uint64
	clock    uint64
	// counted is how many of the window's selected packets the clock has passed.
	counted    int
	directions directions
	held       queue
	fragments  fragments
	gaps       Gaps
}

// NewAssembler returns an Assembler that has seen nothing.
func NewAssembler(o AssemblerOptions, emit Emit) *Assembler {
	return &Assembler{options: o, emit: emit, patience: Patience}
}

// Write takes a window, with those of its marks that belong to this Assembler.
// It is Add for each of them, and then EndWindow.
func (a *Assembler) Write(window *Batch, marks []Mark) error {
	for i := range marks {
		a.Add(window, &marks[i])
	}
	return a.EndWindow(window)
}

// Add takes the next packet of a session, and ignores one that is not TCP.
func (a *Assembler) Add(window *Batch, mark *Mark) {
	a.advance(window, int(mark.Packet))
	a.add(Stream{mark.Ref(), mark.FromServer}, window.Packets[mark.Packet], &window.Layers[mark.Packet])
}

// EndWindow must be called after every window, even one from which nothing was added.
func (a *Assembler) EndWindow(window *Batch) error {
	a.advance(window, len(window.Packets))
	a.counted = 0
	return a.err
}

// Release forgets a session, with what is held of it. It may be called during
// Emit. A later packet of the session would begin it anew.
func (a *Assembler) Release(ref Ref) { a.directions.release(ref) }

// SettleStarts stops waiting for the start of streams whose SYN was not seen, so
// that a paused capture's data is not held back, and returns how many there were.
// Holes are still waited for.
func (a *Assembler) SettleStarts() (streams uint64, _ error) {
	for segment := range a.held.all() {
		if segment.done {
			continue
		}
		d := segment.direction
		if !d.anchored {
			streams++
			a.skipHole(d)
		}
		for !segment.done && d.reaches(d.waiting.at) {
			a.deliverFirst(d)
		}
	}
	return streams, a.err
}

// Finish gives up on every hole and emits all that is held.
func (a *Assembler) Finish() error {
	a.clock += a.patience
	a.expire()
	return a.err
}

// Gaps returns what has been found missing so far.
func (a *Assembler) Gaps() Gaps { return a.gaps }

// advance moves the clock over the selected packets up to and including the one at index.
func (a *Assembler) advance(window *Batch, index int) {
	for selected := window.Selected; a.counted < len(selected) && int(selected[a.counted]) <= index; a.counted++ {
		a.clock += uint64(len(window.Packets[selected[a.counted]].Record)) + packetCost
	}
	a.expire()
}

// expire ends the wait of all that has been held for too long.
func (a *Assembler) expire() {
	for oldest := a.held.oldest(); oldest != nil && oldest.deadline <= a.clock; oldest = a.held.oldest() {
		for !oldest.done {
			a.skipHole(oldest.direction)
		}
		a.held.dropOldest()
	}
	a.fragments.expire(a.clock)
	a.directions.recycle()
}
