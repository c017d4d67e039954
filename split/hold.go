package split

import (
	"sync/atomic"

	"github.com/capsplit/capsplit/split/session"
)

// A Hold keeps a batch valid after a sink's Write has returned, so that the sink
// can work on it from other goroutines and need not copy its packets. What is held
// counts as the sink's memory. Done and Release must each be called once, in either
// order, before the source is closed.
type Hold struct {
	batch *batch
	bytes *sharedBytes
}

// HoldBatch holds a batch during a sink's Write. It reports false for one that did not come from Run.
func HoldBatch(shared *session.Batch) (Hold, bool) {
	b := batchOf(shared)
	if b == nil {
		return Hold{}, false
	}
	fresh := new(sharedBytes)
	fresh.users.Store(1) // the batch's own use
	b.heldBytes.CompareAndSwap(nil, fresh)
	h := Hold{b, b.heldBytes.Load()}
	b.users.Add(1)
	h.bytes.users.Add(1)
	return h, true
}

// Done lets go of the batch and its slices, but not of the bytes of its packets and blocks.
func (h Hold) Done() { h.batch.release() }

// Release lets go of those bytes.
func (h Hold) Release() { h.bytes.release() }

// MostlyWritten reports whether at least half the packets of a sink's batch have a bucket.
func MostlyWritten(shared *session.Batch) bool {
	b := batchOf(shared)
	return b != nil && 2*b.written >= uint64(len(b.Packets))
}

// sharedBytes counts the users of a batch's bytes, and frees them after the last.
type sharedBytes struct {
	users atomic.Int32
	free  func()
}

func (s *sharedBytes) release() {
	if s.users.Add(-1) == 0 && s.free != nil {
		s.free()
	}
}

// batchOwner is the owner under which a session.Batch has its enclosing batch attached.
var batchOwner byte

// batchOf returns nil for a session.Batch that did not come from Run, or is a copy.
func batchOf(shared *session.Batch) *batch {
	if session.HasAttached(shared, &batchOwner) {
		if b := *session.Attached[*batch](shared, &batchOwner); &b.Batch == shared {
			return b
		}
	}
	return nil
}
