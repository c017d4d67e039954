//go:build unix

package fsys

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameAndClose holds the lock until the provisional name is gone.
func (f *StagedFile) renameAndClose() error {
	if err := f.rename(f.Name()); err != nil {
		return err
	}
	_ = f.Close() // the sync has reported any failure, and the earlier file is gone
	return nil
}

func (f *StagedFile) removeAndClose(name string) error {
	defer f.Close()
	return os.Remove(name)
}

// cannotSync reports whether the file system has no way to sync.
func cannotSync(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}
