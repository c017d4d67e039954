package session

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
)

const (
	// HoldLimit is how much of the capture may pass while a segment is held.
	HoldLimit = 32 << 20
	// packetCost is added to the size of each record on the clock, to cover the
	// bookkeeping of a small segment.
	packetCost = 256
)

// A Stream is one direction of a session that a tracker has marked.
type Stream struct {
	Ref
	FromServer bool
}

// Emit receives the next bytes of a stream, and must not keep them. AfterGap says that a
// hole or the change to another connection lies between them and the bytes before.
// After an error it is not called again.
type Emit func(stream Stream, data []byte, afterGap bool) error

// Gaps counts stretches that were sent but not captured.
type Gaps struct{ Count, Bytes uint64 }

// AssemblerOptions describe an Assembler.
type AssemblerOptions struct {
	// Tunnel is the depth to which the packets were dissected.
	Tunnel dissect.Tunnel
	// InTurn emits both directions of a session in the order in which their data was first seen.
	InTurn bool
}

// An Assembler turns the segments of TCP streams into the bytes that were sent: in order,
// once each, and with nothing in place of what is missing. It does no I/O, copies what it
// holds, and is for one goroutine.
//
// A segment that comes early is held until the hole before it is filled, or until HoldLimit
// bytes of the capture have gone by. That clock counts every selected packet, whichever
// Assembler gets it, so neither the output nor the bound on memory depends on the batches
// or on the number of Assemblers.
//
// Networks that use the same addresses may give a session several connections at once. One
// is emitted as it comes. The others are held in the same way, and then emitted one by one.
type Assembler struct {
	options   AssemblerOptions
	emit      Emit
	err       error
	holdLimit uint64
	// clock counts the bytes of the selected packets, with packetCost for each.
	clock uint64
	// expired is the clock's value when all overdue segments had last been emitted.
	expired uint64
	// counted is how many of the batch's selected packets the clock has passed.
	counted   int
	streams   streamTable
	held      holdQueue
	datagrams DatagramTable[fragmentedSegment]
	gaps      Gaps

	// overlaps has the sessions with several connections at once, and released the directions of those that were released.
	overlaps map[Ref]*overlap
	released []*direction

	// These are reused: pieces for the fragmented IP headers of each packet, and only by directionsLike.
	pieces []dissect.Piece
	only   [1]*direction
}

// NewAssembler returns an Assembler that has seen nothing.
func NewAssembler(o AssemblerOptions, emit Emit) *Assembler {
	return &Assembler{options: o, emit: emit, holdLimit: HoldLimit, overlaps: map[Ref]*overlap{}}
}

// Write takes a batch, with those of its marks that belong to this Assembler.
// It adds each of them, and then ends the batch.
func (a *Assembler) Write(batch *Batch, marks []Mark) error {
	for i := range marks {
		a.Add(batch, &marks[i])
	}
	return a.EndBatch(batch)
}

// Add takes the next packet of a session, and ignores one that is not TCP.
func (a *Assembler) Add(batch *Batch, mark *Mark) {
	a.advance(batch, int(mark.Packet))
	a.add(batch, mark)
}

// EndBatch must be called after every batch, even one from which nothing was added.
func (a *Assembler) EndBatch(batch *Batch) error {
	a.advance(batch, len(batch.Packets))
	a.counted = 0
	return a.err
}

// Release forgets a session and what is held of it. It may be called during
// Emit. A later packet of the session would begin it anew.
func (a *Assembler) Release(ref Ref) {
	a.releaseOverlap(ref)
	a.streams.release(ref)
}

// SettleStarts stops waiting for the start of streams whose SYN was not seen, so
// that a paused capture's data is not held back, and returns how many there were.
// Holes, and the current one of several connections, are still waited for.
func (a *Assembler) SettleStarts() (streams uint64, _ error) {
	for segment := range a.held.all() {
		if segment.done || a.isHeldBack(segment.direction) {
			continue
		}
		d := segment.direction
		if !d.startKnown {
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
	a.clock += a.holdLimit
	a.expire()
	return a.err
}

// Gaps returns what has been found missing so far.
func (a *Assembler) Gaps() Gaps { return a.gaps }

// advance moves the clock over the selected packets up to and including the one at index.
func (a *Assembler) advance(batch *Batch, index int) {
	for selected := batch.Selected; a.counted < len(selected) && int(selected[a.counted]) <= index; a.counted++ {
		a.clock += uint64(len(batch.Packets[selected[a.counted]].Record)) + packetCost
	}
	a.expire()
}

// expire ends the wait of all that has been held for too long.
func (a *Assembler) expire() {
	for oldest := a.held.oldest(); oldest != nil && oldest.deadline <= a.clock; oldest = a.held.oldest() {
		if !oldest.done && oldest.direction.overlapped {
			a.makeCurrent(oldest.direction)
		}
		for !oldest.done {
			a.skipHole(oldest.direction)
		}
		a.held.dropOldest()
	}
	if a.datagrams.Len() > 0 { // fragments that still wait for their first one become a gap
		a.datagrams.ExpireWhile(func(oldest *fragmentedSegment) bool { return oldest.deadline <= a.clock })
	}
	a.freeReleased()
	isDue := len(a.overlaps) > 0 && a.clock/a.holdLimit != a.expired/a.holdLimit
	a.expired = a.clock
	if isDue {
		a.endSilentOverlaps()
	}
}
