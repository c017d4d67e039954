package fsys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Cause strips the operation and path from an error of package os, and the full
// stop with which Windows ends its messages, so that a remedy can follow.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	if err != nil && strings.HasSuffix(err.Error(), ".") {
		return clause{err}
	}
	return err
}

// A clause is an error without its closing full stop.
type clause struct{ error }

func (c clause) Error() string { return strings.TrimSuffix(c.error.Error(), ".") }
func (c clause) Unwrap() error { return c.error }

// Explain describes a failure to act on a path, with the remedy if there is
// one. It returns nil for nil.
func Explain(action, path string, err error) error {
	if err == nil {
		return nil
	}
	remedy := ""
	switch {
	case OutOfSpace(err):
		remedy = "; free some space or choose another disk"
	case inUse(err):
		remedy = "; close the program that has it open, or choose another name"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		remedy = "; check the permissions, or choose another place"
	// This comes first because on Windows ENOTDIR is the error for a missing directory.
	case errors.Is(err, fs.ErrNotExist):
		remedy = "; check the path, and that its directory exists"
	case errors.Is(err, syscall.ENOTDIR):
		remedy = "; a file is in the way, so choose another place"
	case errors.Is(err, syscall.EISDIR):
		remedy = "; a file is needed there, so choose another name or move the directory away"
	case errors.Is(err, fs.ErrExist):
		remedy = "; move away what has that name, or choose another"
	case errors.Is(err, syscall.EFBIG):
		remedy = "; raise the file size limit, or split into smaller files with -s bytes"
	case OutOfDescriptors(err):
		remedy = "; raise the limit with ulimit -n"
	}
	return fmt.Errorf("cannot %s %s: %w%s", action, path, Cause(err), remedy)
}

// A CleanupError is a failure to remove something after the outputs have become final.
// The outputs are whole, so the run has not failed.
type CleanupError struct{ Err error }

func (e *CleanupError) Error() string { return e.Err.Error() + "; the outputs are whole" }

// Cleanup wraps an error in a CleanupError, unless it is nil.
func Cleanup(err error) error {
	if err == nil {
		return nil
	}
	return &CleanupError{err}
}
