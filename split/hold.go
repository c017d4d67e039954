package split

import (
	"sync/atomic"

	"github.com/capsplit/capsplit/split/session"
)

// parcelOwner is the owner under which a window has its parcel attached.
var parcelOwner byte

// A Hold keeps a window valid after a sink's Write has returned, so that the sink
// can work on it from other goroutines and need not copy its packets. What is held
// counts as the sink's memory, and all must be let go before the source is closed.
type Hold struct {
	parcel *parcel
	bytes  *byteLease
}

// A byteLease counts the users of a batch's bytes.
type byteLease struct {
	users atomic.Int32
	free  func()
}

func (l *byteLease) release() {
	if l.users.Add(-1) == 0 && l.free != nil {
		l.free()
	}
}

// parcelOf returns nil for a window that did not come from Run, or is a copy.
func parcelOf(w *session.Batch) *parcel {
	if session.HasAttached(w, &parcelOwner) {
		if p := *session.Attached[*parcel](w, &parcelOwner); &p.Batch == w {
			return p
		}
	}
	return nil
}

// MostlyWritten reports whether half the packets of a sink's window or more have a bucket.
func MostlyWritten(w *session.Batch) bool {
	p := parcelOf(w)
	return p != nil && 2*p.written >= uint64(len(w.Packets))
}

// HoldWindow is called during Write. It reports false for a window that did not come from Run.
func HoldWindow(w *session.Batch) (Hold, bool) {
	p := parcelOf(w)
	if p == nil {
		return Hold{}, false
	}
	fresh := new(byteLease)
	fresh.users.Store(1) // the parcel's own use
	p.bytes.CompareAndSwap(nil, fresh)
	h := Hold{p, p.bytes.Load()}
	p.users.Add(1)
	h.bytes.users.Add(1)
	return h, true
}

// Done lets go of the window and its slices, but not of the bytes of its packets and blocks.
func (h Hold) Done() { h.parcel.release() }

// Release lets go of those bytes. Done and Release are each called once, in any order.
func (h Hold) Release() { h.bytes.release() }
