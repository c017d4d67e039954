package heap

import (
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// addressesLeft returns what ulimit -v still allows, if it is set.
func addressesLeft() (left uint64, limited bool) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return 0, false
	}
	var pages uint64
	if sizes, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(sizes), &pages) // without it, what is left is only overrated
	}
	return limit.Cur - min(limit.Cur, pages*uint64(os.Getpagesize())), true
}

// abortOnCrash is for a failed allocation, which Go cannot survive. It would exit
// with the status of wrong usage. No core file is left, since it would hold packets.
func abortOnCrash() {
	debug.SetTraceback("crash")
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) // lowering a limit cannot fail
}
