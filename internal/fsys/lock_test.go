package fsys

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyATakenLockIsSuccess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	open := func(flags int) *os.File {
		file, err := os.OpenFile(path, flags, 0o666)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	holder, rival, reader := open(os.O_RDWR|os.O_CREATE), open(os.O_RDWR), open(os.O_RDONLY)
	if locked, err := IsLocked(reader); locked || err != nil {
		t.Errorf("a free file: %v, %v", locked, err)
	}
	if err := Lock(holder); err != nil {
		t.Fatal(err)
	}
	if locked, err := IsLocked(reader); !locked || err != nil || !errors.Is(Lock(rival), ErrLocked) {
		t.Errorf("a locked file: %v, %v", locked, err)
	}
	holder.Close()
	if err := Lock(holder); err == nil || errors.Is(err, ErrLocked) || errors.Is(err, ErrNoLocks) {
		t.Errorf("a bad descriptor gives %v", err)
	}
}
