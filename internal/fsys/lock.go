package fsys

import (
	"errors"
	"os"
)

var (
	// ErrLocked means that another holder has the lock.
	ErrLocked = errors.New("another process has locked it")
	// ErrNoLocks means that the file system has no locks, so nobody can tell
	// whether another run has the file.
	ErrNoLocks = errors.New("the file system has no locks")
)

// Lock takes an exclusive lock on a file that is open for writing. The lock lasts
// until the file is closed or the process dies. Only nil means that it was taken.
func Lock(file *os.File) error { return lockFile(file, true) }

// IsLocked reports whether a live process holds the lock on a file, which may be
// open only for reading. The error is ErrNoLocks where that cannot be known.
func IsLocked(file *os.File) (bool, error) {
	err := lockFile(file, false)
	if err == nil {
		return false, unlockFile(file)
	}
	if errors.Is(err, ErrLocked) {
		return true, nil
	}
	return false, err
}
