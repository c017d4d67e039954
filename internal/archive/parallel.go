package archive

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxThreads bounds the memory of coders. More would only wait for the disk.
const maxThreads = 32

// threadCount turns an option into a number of goroutines; 0 means one a core.
func threadCount(asked int) int {
	if asked <= 0 {
		asked = runtime.GOMAXPROCS(0)
	}
	return min(asked, maxThreads)
}

// spread calls work for each job from 0 up, on a goroutine for each worker.
func spread[W any](workers []W, jobs int, work func(worker *W, job int)) {
	var taken atomic.Int64
	run := func(worker *W) {
		for job := int(taken.Add(1)) - 1; job < jobs; job = int(taken.Add(1)) - 1 {
			work(worker, job)
		}
	}
	var others sync.WaitGroup
	for i := 1; i < min(len(workers), jobs); i++ {
		others.Go(func() { run(&workers[i]) })
	}
	run(&workers[0])
	others.Wait()
}
