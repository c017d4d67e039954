package pcapio

import (
	"os"

	"golang.org/x/sys/unix"
)

// All of this is advice to the kernel, so a refusal is not an error.

// enlargePipe lets the writer run a whole batch ahead instead of 64 KiB.
func enlargePipe(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, defaultBatchBytes) })
	}
}

// prefault reads mapped pages in and enters them in the page table at one go.
func prefault(mapped []byte) {
	_ = unix.Madvise(mapped, unix.MADV_SEQUENTIAL)
	_ = unix.Madvise(mapped, unix.MADV_POPULATE_READ)
}
