package fsys

import (
	"cmp"
	"os"
)

// Duplicate returns another descriptor for an open file. Closing it leaves the
// original open.
func Duplicate(file *os.File) (*os.File, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied uintptr
	controlErr := raw.Control(func(original uintptr) { copied, err = duplicate(original) })
	if err := cmp.Or(controlErr, err); err != nil {
		return nil, err
	}
	return os.NewFile(copied, file.Name()), nil
}
