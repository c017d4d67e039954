package fsys

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// renameAndClose closes first, because Windows cannot rename an open file.
func (f *StagedFile) renameAndClose() error {
	name := f.Name()
	if err := f.Close(); err != nil {
		return err
	}
	return f.rename(name)
}

func (f *StagedFile) removeAndClose(name string) error {
	_ = f.Close() // its content no longer matters
	return os.Remove(name)
}

// cannotSync reports whether the file system has no way to sync.
func cannotSync(err error) bool {
	return errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, errors.ErrUnsupported)
}
