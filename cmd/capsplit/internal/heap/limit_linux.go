package heap

import (
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// heedAddressLimit returns the room that ulimit -v or -d leaves for the heap, or 0
// if neither is set.
func heedAddressLimit() (room uint64) {
	var addresses, data unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &addresses) != nil || unix.Getrlimit(unix.RLIMIT_DATA, &data) != nil || min(addresses.Cur, data.Cur) == unix.RLIM_INFINITY {
		return 0
	}
	// Go cannot survive a failed allocation, and would exit with the status of
	// wrong usage. This makes it abort instead, and leave no packets in a core file.
	if os.Getenv("GOTRACEBACK") == "" {
		debug.SetTraceback("crash")
		_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) // lowering a limit cannot fail
	}
	var pages uint64
	if sizes, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(sizes), &pages) // without it, the room is only overrated
	}
	// The runtime reserves addresses in blocks, of which it has one by now.
	const block = 64 << 20
	used := pages * uint64(os.Getpagesize())
	room = min(max(addresses.Cur, used)-used+block, data.Cur)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(room / 8 * 7))
	}
	return room
}
