package split

import (
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/split/session"
)

// A waiter is a fragment whose first fragment may still come.
type waiter struct {
	fragment fragment
	position position
	// bytes is the resolver's count when the wait began.
	bytes uint64
	done  bool
	// previous is the waiter before this one for the same datagram, or 0.
	previous waiterID
}

// A waiterID numbers the waiters in order of arrival, from 1.
type waiterID uint64

// A waitlist holds the waiters in order of arrival, and finds them by datagram.
type waitlist struct {
	queue container.Queue[waiter]
	// popped is the last waiter that has left the queue.
	popped waiterID
	// newest has the last waiter for each datagram.
	newest session.DatagramTable[waiterID]
}

func (l *waitlist) isEmpty() bool { return l.queue.Len() == 0 }

func (l *waitlist) push(w waiter) {
	key := datagramKey(w.fragment.lastPiece())
	if previous := l.newest.Find(key); previous != nil {
		w.previous = *previous
	}
	l.queue.Push(w)
	l.newest.Begin(key, l.popped+waiterID(l.queue.Len()))
}

func (l *waitlist) pop() waiter {
	l.popped++
	l.newest.ExpireWhile(func(id *waiterID) bool { return *id <= l.popped })
	return l.queue.Pop()
}

// at returns nil for a waiter that has left the queue, and for the ID 0.
func (l *waitlist) at(id waiterID) *waiter {
	if id <= l.popped {
		return nil
	}
	return l.queue.At(int(id - l.popped - 1))
}

func (r *fragmentResolver) wait(f fragment, at position) {
	r.waiting.push(waiter{fragment: f, position: at, bytes: r.bytes})
	f.batch.waitingFragments++
}

// resolveWaiters ends the waits for a datagram whose first fragment has come.
func (r *fragmentResolver) resolveWaiters(key session.DatagramKey, d *datagram) {
	if r.waiting.isEmpty() {
		return
	}
	newest := r.waiting.newest.Find(key)
	if newest == nil {
		return
	}
	w := r.waiting.at(*newest)
	r.waiting.newest.Delete(key)
	first, headers := d.first, d.headers // endWait may begin the datagram anew
	for ; w != nil; w = r.waiting.at(w.previous) {
		// A first fragment that had to wait itself may be the earlier of the two.
		if w.position.reaches(first) || first.reaches(w.position) {
			headers.copyTo(w.fragment.layers)
			d.add(w.fragment.lastPiece())
		}
		r.endWait(w)
	}
}

func (r *fragmentResolver) endWait(w *waiter) {
	if !w.done {
		w.done = true
		w.fragment.batch.waitingFragments--
		r.beginDatagrams(w.fragment, w.position)
	}
}

// endWaitsWhile ends the oldest waits for as long as they are overdue.
func (r *fragmentResolver) endWaitsWhile(overdue func(*waiter) bool) {
	for !r.waiting.isEmpty() {
		if oldest := r.waiting.queue.Front(); !oldest.done && !overdue(oldest) {
			return
		}
		oldest := r.waiting.pop()
		r.endWait(&oldest)
	}
}

// expireWaits ends the waits that neither the packet with this number nor a later one can end.
func (r *fragmentResolver) expireWaits(number uint64) {
	r.endWaitsWhile(func(w *waiter) bool {
		return number-w.position.number > MaxFragmentPackets || r.isOverfull(w)
	})
}

// isOverfull reports whether too many bytes are held for a wait, which must then be ended.
func (r *fragmentResolver) isOverfull(w *waiter) bool {
	if r.bytes-w.bytes <= maxWaitBytes {
		return false
	}
	r.overfull.add(w)
	return true
}

// finish ends every wait, since no more packets will come.
func (r *fragmentResolver) finish() { r.endWaitsWhile(func(*waiter) bool { return true }) }

// abandonBefore abandons the waits that began up to a moment on the machine's clock.
func (r *fragmentResolver) abandonBefore(moment time.Time) {
	r.abandonWhile(func(w *waiter) bool { return !w.fragment.batch.waitingSince.After(moment) })
}

// abandonStale abandons the waits that can succeed only if the capture's clock runs backwards.
func (r *fragmentResolver) abandonStale() {
	r.abandonWhile(func(w *waiter) bool { return r.lastTime.Sub(w.position.time) > MaxFragmentTime })
}

// abandonWhile ends waits sooner than a run over a file would, since a live capture cannot wait for ever.
func (r *fragmentResolver) abandonWhile(overdue func(*waiter) bool) {
	r.endWaitsWhile(func(w *waiter) bool {
		if !overdue(w) {
			return false
		}
		r.abandoned.add(w)
		return true
	})
}

// endedWaits remembers the recent waits that were ended while a first fragment could still come.
type endedWaits struct {
	latest session.DatagramTable[position]
	count  uint64
}

func (e *endedWaits) add(w *waiter) {
	e.latest.ExpireWhile(func(oldest *position) bool { return w.position.number-oldest.number > MaxFragmentPackets })
	e.latest.Begin(datagramKey(w.fragment.lastPiece()), w.position)
	e.count++
}

// find returns where the last of a datagram's waits began, or nil.
func (e *endedWaits) find(key session.DatagramKey) *position {
	if e.count == 0 {
		return nil
	}
	return e.latest.Find(key)
}

// checkEndedWaits tells a Redissection if a longer wait would have got this first fragment's flow.
func (r *fragmentResolver) checkEndedWaits(key session.DatagramKey, first position) {
	if early := r.abandoned.find(key); early != nil && early.reaches(first) && r.misjudged != nil {
		r.misjudged()
	}
	// Times are not compared, since an earlier wait may be nearer in time than the last one.
	if early := r.overfull.find(key); early != nil && first.number-early.number <= MaxFragmentPackets && r.outlasted != nil {
		r.outlasted()
	}
}
