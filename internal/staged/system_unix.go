//go:build unix

package staged

import (
	"errors"

	"golang.org/x/sys/unix"
)

// renameAndClose holds the lock until the provisional name is gone.
func (f *File) renameAndClose() error {
	if err := f.rename(f.Name()); err != nil {
		return err
	}
	return f.Close()
}

// cannotSync reports whether the file system has no way to sync.
func cannotSync(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}
