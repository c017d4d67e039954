package split

import (
	"time"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// heldWindow is a window that has not been given back yet.
type heldWindow struct {
	*session.Batch
	added   time.Time
	waiters int
}

func (r *FragmentResolver) hold(w *session.Batch) *heldWindow {
	if len(r.spare) == 0 {
		r.spare = append(r.spare, new(heldWindow))
	}
	held := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	*held = heldWindow{Batch: w, added: time.Now()}
	r.held.Push(held)
	return held
}

// fragment is a packet in a held window.
type fragment struct {
	window *heldWindow
	index  int
}

func (f fragment) layers() *dissect.Layers { return &f.window.Layers[f.index] }

func (f fragment) place() place {
	return place{f.window.Number(f.index), f.window.Packets[f.index].Time()}
}

// A waiter is a fragment whose first fragment may still come.
type waiter struct {
	fragment
	piece    dissect.Piece
	hash     uint32
	place    place
	position uint64
	settled  bool
	// previous is the ticket of the last waiter for the same datagram, or 0.
	previous ticket
}

// A ticket numbers the waiters in order of arrival, from 1.
type ticket uint64

// waitlist holds the waiters in order of arrival, and finds them by datagram.
type waitlist struct {
	queue  container.Queue[waiter]
	gone   ticket // how many have left the queue
	latest container.Table[dissect.Datagram, ticket]
}

func (l *waitlist) empty() bool { return l.queue.Len() == 0 }

func (r *FragmentResolver) wait(f fragment, piece dissect.Piece, hash uint32) {
	list := &r.waiting
	id, _ := list.latest.Insert(&piece.Datagram, hash)
	latest := list.latest.Value(id)
	list.queue.Push(waiter{fragment: f, piece: piece, hash: hash, place: f.place(), position: r.position, previous: *latest})
	*latest = list.gone + ticket(list.queue.Len())
	f.window.waiters++
}

// wake settles the fragments that were waiting for the datagram d.
func (r *FragmentResolver) wake(name *dissect.Datagram, hash uint32, d *datagram) {
	list := &r.waiting
	id, found := list.latest.Find(name, hash)
	if !found {
		return
	}
	next := *list.latest.Value(id)
	list.latest.Delete(id, hash)
	first, inheritance := d.first, d.inheritance
	for next > list.gone {
		w := list.queue.At(int(next - list.gone - 1))
		next = w.previous
		// A first fragment that had to wait itself may be the earlier of the two.
		if w.place.reaches(first) || first.reaches(w.place) {
			inheritance.giveTo(w.layers())
			d.add(&w.piece)
		}
		r.release(w)
	}
}

func (r *FragmentResolver) release(w *waiter) {
	if !w.settled {
		w.settled = true
		w.window.waiters--
		r.settle(w.fragment)
	}
}

// giveUpWhile releases the oldest waiters for as long as they are overdue.
func (r *FragmentResolver) giveUpWhile(overdue func(*waiter) bool) {
	list := &r.waiting
	for !list.empty() && (list.queue.Front().settled || overdue(list.queue.Front())) {
		w := list.queue.Pop()
		list.gone++
		if id, found := list.latest.Find(&w.piece.Datagram, w.hash); found && *list.latest.Value(id) == list.gone {
			list.latest.Delete(id, w.hash)
		}
		r.release(&w)
	}
}
