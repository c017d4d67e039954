package fsys

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// NoFollow is the flag that keeps os.OpenFile from following a symbolic link.
const NoFollow = windows.O_FILE_FLAG_OPEN_REPARSE_POINT

// TempVariable is the environment variable that names the temporary directory.
const TempVariable = "TMP"

// TryLock takes an exclusive lock that lasts until the file is closed or the
// process dies. It reports false only if another holder has it.
func TryLock(file *os.File) bool {
	// Locks are mandatory here, so the locked byte is one that nobody reads.
	farAway := &windows.Overlapped{OffsetHigh: 1 << 30}
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, farAway)
	return !errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// RemoveLocked closes and deletes a file that the caller has locked. Windows
// cannot delete an open file.
func RemoveLocked(file *os.File) error {
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// DescriptorLimit returns how many files the process may have open.
func DescriptorLimit() int { return 1 << 20 }

// OutOfDescriptors reports whether closing another file could cure the error.
func OutOfDescriptors(err error) bool { return errors.Is(err, windows.ERROR_TOO_MANY_OPEN_FILES) }

// ClosedPipe reports whether the error says that nobody reads the output any more.
func ClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA) ||
		errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}

// BadMemory reports whether a write failed because its data could not be read.
func BadMemory(err error) bool { return errors.Is(err, windows.ERROR_INVALID_USER_BUFFER) }

func outOfSpace(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

func inUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_USER_MAPPED_FILE)
}
