package split

// A live capture cannot wait for ever. What is here ends a wait sooner than a
// run over a file would, so it keeps count, and notices when it was wrong.

import (
	"maps"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// GiveUp ends the wait of the fragments that were added up to this moment.
func (r *FragmentResolver) GiveUp(addedBy time.Time) {
	r.abandonWhile(func(w *waiter) bool { return !w.window.added.After(addedBy) })
}

// GiveUpOnStale ends the waits that can succeed only if the capture's clock runs backwards.
func (r *FragmentResolver) GiveUpOnStale() {
	r.abandonWhile(func(w *waiter) bool { return r.latest.Sub(w.place.time) > MaxFragmentTime })
}

// Abandoned returns how many fragments were given up on.
func (r *FragmentResolver) Abandoned() uint64 { return r.abandonedCount }

func (r *FragmentResolver) abandonWhile(overdue func(*waiter) bool) {
	r.giveUpWhile(func(w *waiter) bool {
		if !overdue(w) {
			return false
		}
		if r.abandoned == nil {
			r.abandoned = map[dissect.Datagram]place{}
		}
		r.abandonedCount++
		if r.abandonedCount%MaxFragmentPackets == 0 {
			maps.DeleteFunc(r.abandoned, func(_ dissect.Datagram, p place) bool { return w.place.number-p.number > MaxFragmentPackets })
		}
		r.abandoned[w.piece.Datagram] = w.place
		return true
	})
}

func (r *FragmentResolver) checkAbandoned(datagram *dissect.Datagram, first place) {
	if early, found := r.abandoned[*datagram]; found && early.reaches(first) && r.Misjudged != nil {
		r.Misjudged()
	}
}
