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

// lockedByte is one that nobody reads, because locks are mandatory here.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }

// lockFile does not wait.
func lockFile(file *os.File, exclusive bool) error {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, lockedByte())
	switch {
	case errors.Is(err, windows.ERROR_LOCK_VIOLATION):
		return ErrLocked
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, windows.ERROR_INVALID_FUNCTION):
		return ErrNoLocks
	}
	return err
}

func unlockFile(file *os.File) error {
	return windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte())
}

// canUnlinkOpenFiles says that an open file can be renamed or removed.
const canUnlinkOpenFiles = false

// cannotSync reports whether the file system has no way to sync.
func cannotSync(err error) bool {
	return errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, errors.ErrUnsupported)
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

// OutOfSpace reports whether the error says that a disk or a quota is full.
func OutOfSpace(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

func inUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_USER_MAPPED_FILE)
}

func duplicate(handle uintptr) (uintptr, error) {
	var copied windows.Handle
	self := windows.CurrentProcess()
	err := windows.DuplicateHandle(self, windows.Handle(handle), self, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS)
	return uintptr(copied), err
}
