//go:build unix

package staged

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameAndClose holds the lock until the provisional name is gone.
func (f *File) renameAndClose() error {
	if err := f.rename(f.Name()); err != nil {
		return err
	}
	_ = f.Close() // the sync has reported any failure, and the earlier file is gone
	return nil
}

func (f *File) removeAndClose(name string) error {
	defer f.Close()
	return os.Remove(name)
}

// cannotSync reports whether the file system has no way to sync.
func cannotSync(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}
