package archive

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxThreads bounds the memory of encoders and decoders. More would only wait for the disk.
const maxThreads = 32

// threadCount turns an option into a number of goroutines; 0 means one a core.
func threadCount(asked int) int {
	if asked <= 0 {
		asked = runtime.GOMAXPROCS(0)
	}
	return min(asked, maxThreads)
}

// parallelFor calls work for each job from 0 up, on at most this many goroutines.
func parallelFor(threads, jobs int, work func(job int)) {
	var taken atomic.Int64
	run := func() {
		for job := int(taken.Add(1)) - 1; job < jobs; job = int(taken.Add(1)) - 1 {
			work(job)
		}
	}
	var others sync.WaitGroup
	for range min(threads, jobs) - 1 {
		others.Go(run)
	}
	run()
	others.Wait()
}
