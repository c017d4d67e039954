package pcapio

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// All of this is advice to the kernel, so a refusal is not an error.

// enlargePipe lets the writer of a pipe run whole batches ahead, and not just 64 KiB.
func enlargePipe(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 2*defaultBatchBytes) })
	}
}

func adviseSequential(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_SEQUENTIAL) }

// prefault enters cached pages in the page table. It asks for only one page in each stretch
// that the kernel maps around a fault, since the kernel would look up every page that it is asked for.
func prefault(mapped []byte) {
	const faultAround = 64 << 10
	for stretch := range slices.Chunk(mapped, faultAround) {
		_ = unix.Madvise(stretch[:1], unix.MADV_POPULATE_READ)
	}
}

// isCached samples a file for pages that would have to come from the disk. If
// the file system will not say, as tmpfs does not, it counts as cached.
func isCached(file *os.File, size int64) bool {
	const samples = 16
	probe := [][]byte{make([]byte, 1)}
	for i := range int64(samples) {
		_, err := unix.Preadv2(int(file.Fd()), probe, size/samples*i+size/samples/2, unix.RWF_NOWAIT)
		if err != nil {
			return !errors.Is(err, unix.EAGAIN)
		}
	}
	return true
}

// widenReadAhead doubles how far the kernel reads ahead.
func widenReadAhead(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_SEQUENTIAL) }
