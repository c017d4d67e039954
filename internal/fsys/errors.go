package fsys

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Cause strips the operation and path from an error of package os.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Explain describes a failure to act on a path, with the remedy if there is
// one. It returns nil for nil.
func Explain(action, path string, err error) error {
	if err == nil {
		return nil
	}
	remedy := ""
	switch {
	case outOfSpace(err):
		remedy = "; free some space or choose another disk, then run again with -d"
	case inUse(err):
		remedy = "; close the program that has it open, or choose another name"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		remedy = "; check the permissions, or choose another place"
	case errors.Is(err, syscall.ENOTDIR):
		remedy = "; a file is in the way, so choose another place"
	case errors.Is(err, syscall.EFBIG):
		remedy = "; raise the file size limit, or split into smaller files with -s bytes"
	case OutOfDescriptors(err):
		remedy = "; raise the limit with ulimit -n"
	}
	return fmt.Errorf("cannot %s %s: %w%s", action, path, Cause(err), remedy)
}
