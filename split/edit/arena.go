package edit

import (
	"sync"

	"github.com/capsplit/capsplit/split/session"
)

// A freeList keeps values for reuse, and is safe for concurrent use. Unlike a
// sync.Pool it loses none to the garbage collector, so their caches stay warm.
type freeList[T any] struct {
	mutex sync.Mutex
	free  []*T
}

func (l *freeList[T]) take(fresh func() *T) *T {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	last := len(l.free) - 1
	if last < 0 {
		return fresh()
	}
	value := l.free[last]
	l.free = l.free[:last]
	return value
}

func (l *freeList[T]) put(value *T) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.free = append(l.free, value)
}

// An arena holds the copies of one window's packets.
type arena struct {
	records       []byte
	releaseSource func()
	release       func()
}

type arenas struct{ freeList[arena] }

// lendTo returns an empty arena, which comes back when the window is released.
func (a *arenas) lendTo(window *session.Batch) *arena {
	lent := a.take(func() *arena {
		fresh := new(arena)
		fresh.release = func() { a.giveBack(fresh) }
		return fresh
	})
	lent.releaseSource, window.OnRelease = window.OnRelease, lent.release
	return lent
}

// giveBack may run on any goroutine.
func (a *arenas) giveBack(used *arena) {
	if used.releaseSource != nil {
		used.releaseSource()
	}
	used.records, used.releaseSource = used.records[:0], nil
	a.put(used)
}
