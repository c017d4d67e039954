package heap

import (
	"runtime"
	"time"

	"github.com/capsplit/capsplit/internal/memory"
)

// preferHugePages spares the young heap a fault for every 4 KiB, which would be a
// fifth of a run that takes some milliseconds. The runtime has no setting for
// that. So this allocates memory without touching it, gives the system the hint,
// and lets a collection hand the memory back for use.
func preferHugePages() {
	const (
		shortestRun = 3 * time.Millisecond // one that ends sooner would gain less than the collection costs
		youngHeap   = minHeadroom / 8 * 5  // more would start a collection that finds it in use
	)
	time.AfterFunc(shortestRun, func() {
		memory.PreferHugePages(make([]byte, youngHeap))
		runtime.GC()
	})
}
