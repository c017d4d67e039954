package pcapio

import "sync/atomic"

// A lease counts the users of some memory, and frees it after the last.
type lease struct {
	users atomic.Int32
	// release ends one use. It is a field so that handing it out allocates nothing.
	release func()
}

func (l *lease) init(free func()) {
	l.release = func() {
		if l.users.Add(-1) == 0 {
			free()
		}
	}
}

// hold begins a use, and returns the function that ends it.
func (l *lease) hold() (release func()) {
	l.users.Add(1)
	return l.release
}

// holdIfHeld is hold, but returns nil if the memory has been freed.
func (l *lease) holdIfHeld() (release func()) {
	for users := l.users.Load(); users > 0; users = l.users.Load() {
		if l.users.CompareAndSwap(users, users+1) {
			return l.release
		}
	}
	return nil
}
