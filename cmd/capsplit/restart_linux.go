//go:build cgo

package main

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A plain go build links the C library, because the flag parser imports net.
// glibc then reserves 64 MiB of addresses for each thread, which under ulimit -v
// or a batch system's limit ends in a crash. Only a variable that it reads at
// start-up prevents that, so under such a limit the program starts itself again.
func init() {
	const arenas = "MALLOC_ARENA_MAX"
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY || os.Getenv(arenas) != "" {
		return
	}
	if self, err := os.Executable(); err == nil && os.Setenv(arenas, "1") == nil {
		_ = syscall.Exec(self, os.Args, os.Environ()) // if that fails, the limit may still be enough
	}
}
