//go:build unix

package fsys

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// NoFollow is the flag that keeps os.OpenFile from following a symbolic link.
const NoFollow = unix.O_NOFOLLOW

// TempVariable is the environment variable that names the temporary directory.
const TempVariable = "TMPDIR"

// lockFile does not wait. NFS gives an exclusive lock only to a writer, and a
// shared one only to a reader.
func lockFile(file *os.File, exclusive bool) error {
	kind := unix.LOCK_SH
	if exclusive {
		kind = unix.LOCK_EX
	}
	_, err := uninterrupted(func() (int, error) { return 0, unix.Flock(int(file.Fd()), kind|unix.LOCK_NB) })
	return lockError(err)
}

func lockError(err error) error {
	switch {
	case errors.Is(err, unix.EWOULDBLOCK), errors.Is(err, unix.EACCES): // SMB gives the second
		return ErrLocked
	case errors.Is(err, unix.ENOLCK), errors.Is(err, errors.ErrUnsupported), errors.Is(err, unix.EINVAL):
		return ErrNoLocks
	}
	return err
}

func unlockFile(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_UN) }

// canUnlinkOpenFiles says that an open file can be renamed or removed.
const canUnlinkOpenFiles = true

// cannotSync reports whether the file system has no way to sync.
func cannotSync(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// DescriptorLimit returns how many files the process may have open. The Go
// runtime has already raised the limit as far as it goes.
func DescriptorLimit() int {
	const plenty = 1 << 20
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur > plenty {
		return plenty
	}
	return int(limit.Cur)
}

// OutOfDescriptors reports whether closing another file could cure the error.
func OutOfDescriptors(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
}

// ClosedPipe reports whether the error says that nobody reads the output any more.
func ClosedPipe(err error) bool { return errors.Is(err, unix.EPIPE) }

// BadMemory reports whether a write failed because its data could not be read,
// which happens when that data is mapped from a file that has shrunk.
func BadMemory(err error) bool { return errors.Is(err, unix.EFAULT) }

// OutOfSpace reports whether the error says that a disk or a quota is full.
func OutOfSpace(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)
}

// inUse is never the cause here, where an open file can be replaced or deleted.
func inUse(error) bool { return false }

func duplicate(descriptor uintptr) (uintptr, error) {
	const firstFree = 3
	copied, err := unix.FcntlInt(descriptor, unix.F_DUPFD_CLOEXEC, firstFree)
	return uintptr(copied), err
}
