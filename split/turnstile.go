package split

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A turnstile is a lock at which the next in line stays awake for a while. To find
// a window's records takes about as long as to wake a thread, so readers that slept
// at once would leave the source idle for much of the time.
type turnstile struct {
	lock sync.Mutex
	// watched is set while a goroutine is awake and waiting.
	watched atomic.Bool
}

func (t *turnstile) Lock() {
	if !t.lock.TryLock() && !t.watch() {
		t.lock.Lock()
	}
}

// watch lets other goroutines run until it has the lock, or gives up.
func (t *turnstile) watch() (entered bool) {
	const longestWatch = 100 * time.Microsecond
	if !t.watched.CompareAndSwap(false, true) {
		return false
	}
	defer t.watched.Store(false)
	for start := time.Now(); !entered && time.Since(start) < longestWatch; entered = t.lock.TryLock() {
		runtime.Gosched()
	}
	return entered
}

func (t *turnstile) Unlock() { t.lock.Unlock() }
