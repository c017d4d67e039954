package fsys

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack sends a stretch on its way to the disk, so that the final sync
// has little to wait for. That sync also reports any failure.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// dropCached lets go of the pages of a synced file. It is only advice.
func dropCached(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }
