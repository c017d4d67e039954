package fsys

import (
	"errors"
	"io"
	"os"
	"time"
)

var (
	// ErrLocked means that another holder has the lock.
	ErrLocked = errors.New("another process has locked it")
	// ErrNoLocks means that the file system has no locks, so nobody can tell
	// whether another run has the file.
	ErrNoLocks = errors.New("the file system has no locks")
)

// Lock takes an exclusive lock on a file that is open for writing. The lock lasts until
// the file is closed or the process dies. Only nil means that it was taken.
//
// It tries for a tenth of a second before it returns ErrLocked, because another process
// that calls IsLocked holds the lock for an instant.
func Lock(file *os.File) error {
	const tries, pause = 50, 2 * time.Millisecond
	err := lockFile(file, true)
	for try := 1; try < tries && errors.Is(err, ErrLocked); try++ {
		time.Sleep(pause)
		err = lockFile(file, true)
	}
	return err
}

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

// StillNamed reports whether an open file is the one that its name leads to. Check it
// after Lock: the last holder may have removed or renamed the file since it was opened.
func StillNamed(file *os.File) (bool, error) {
	opened, err := file.Stat()
	named, nameErr := os.Lstat(file.Name())
	return err == nil && nameErr == nil && SameFile(opened, named), err
}

// RemoveLocked deletes and closes a file that the caller has locked.
func RemoveLocked(file *os.File) error {
	return errors.Join(removeAndClose(file.Name(), file))
}

// removeAndClose keeps the file open, and so locked, until its name is gone, if the
// system allows that.
func removeAndClose(path string, file io.Closer) (removeErr, closeErr error) {
	if canUnlinkOpenFiles {
		return os.Remove(path), file.Close()
	}
	closeErr = file.Close()
	return os.Remove(path), closeErr
}
