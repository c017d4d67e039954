// Package reassembly turns the segments of TCP directions into the bytes that
// were sent: in order, once each, and with nothing in place of what is missing.
//
// A segment that comes early is held until the hole before it is filled, or
// until Patience bytes of the capture have gone by. That clock counts every
// selected packet, whichever Assembler owns it, so neither the output nor the
// bound on held memory depends on windows or on the number of Assemblers.
//
// An Assembler does no I/O and is for one goroutine. It copies what it holds.
package reassembly

import (
	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/table"
)

const (
	// Patience is how much of the capture may pass while a segment is held.
	Patience = 32 << 20
	// packetCost is added to the size of each record on the clock, to cover the
	// bookkeeping of a small segment.
	packetCost = 256
)

// Emit receives the next bytes of the direction with this key and hash. It keeps
// neither key nor data. After an error it is not called again.
type Emit func(key *bucket.Key, hash uint32, data []byte) error

// Gaps counts stretches that were sent but not captured.
type Gaps struct{ Count, Bytes uint64 }

// An Assembler follows many directions. Each has a key of its own, as in a
// split by flow.
type Assembler struct {
	emit       Emit
	err        error
	tunnel     dissect.Tunnel
	patience   uint64
	clock      uint64
	directions table.Table[bucket.Key, direction]
	held       queue
	fragments  fragments
	gaps       Gaps
}

// New returns an Assembler that has seen nothing, for packets that were
// dissected to this depth.
func New(tunnel dissect.Tunnel, emit Emit) *Assembler {
	return &Assembler{emit: emit, tunnel: tunnel, patience: Patience}
}

// Write must be called for every window, with those of its entries that belong
// to this Assembler. It ignores any that are not TCP.
func (a *Assembler) Write(window *bucket.Window, entries []*bucket.Entry) error {
	uncounted := window.Selected
	for _, entry := range entries {
		uncounted = a.advance(window, uncounted, int(entry.Index))
		a.add(entry, window.Packets[entry.Index], &window.Layers[entry.Index])
	}
	a.advance(window, uncounted, len(window.Packets))
	return a.err
}

// Flush stops waiting for the start of directions whose SYN was not seen, so
// that a live capture's data is not held back. Holes are still waited for.
func (a *Assembler) Flush() error {
	for segment := range a.held.all() {
		if d := a.directions.Value(segment.direction); !segment.done && !d.anchored {
			a.skipHole(d)
		}
	}
	return a.err
}

// Finish gives up on every hole and emits all that is held.
func (a *Assembler) Finish() error {
	a.clock += a.patience
	a.expire()
	return a.err
}

// Gaps returns what has been found missing so far.
func (a *Assembler) Gaps() Gaps { return a.gaps }

// advance moves the clock over the selected packets up to and including the one
// at index, and returns the rest.
func (a *Assembler) advance(window *bucket.Window, selected []uint32, index int) []uint32 {
	for len(selected) > 0 && int(selected[0]) <= index {
		a.clock += uint64(len(window.Packets[selected[0]].Record)) + packetCost
		selected = selected[1:]
	}
	a.expire()
	return selected
}

// expire ends the wait of all that has been held for too long.
func (a *Assembler) expire() {
	for oldest := a.held.oldest(); oldest != nil && oldest.deadline <= a.clock; oldest = a.held.oldest() {
		for !oldest.done {
			a.skipHole(a.directions.Value(oldest.direction))
		}
		a.held.dropOldest()
	}
	a.fragments.expire(a.clock)
}
