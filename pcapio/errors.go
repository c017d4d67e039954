package pcapio

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A NotCaptureError says that an input is something other than a capture.
type NotCaptureError struct {
	Name string
	// What completes "the input is", and Remedy says what to do about it.
	What, Remedy string
}

func (e *NotCaptureError) Error() string {
	return fmt.Sprintf("%s is %s: %s", e.Name, e.What, e.Remedy)
}

// A CutError says that a capture ends inside its last record or block, as it
// does when its writer was stopped.
type CutError struct {
	Name string
	// Offset is where the unfinished part begins, in decompressed bytes.
	Offset int64
}

func (e *CutError) Error() string {
	return fmt.Sprintf("%s is cut off inside the record at byte %d", e.Name, e.Offset)
}

// A DamageError says that a capture cannot be read past some point.
type DamageError struct {
	Name string
	// Offset is where the last good record or block ends, in decompressed bytes.
	Offset int64
	Cause  string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %s", e.Name, e.Offset, e.Cause)
}

// ErrShrunk means that bytes of an input file vanished while it was being read.
var ErrShrunk = errors.New("the input file shrank or became unreadable during the run; try again on a copy that nothing changes")

// Guard runs work and returns its error, or ErrShrunk if work touches a part of
// a mapped file that no longer exists. Other panics pass through. It covers the
// calling goroutine only.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrShrunk
		default:
			panic(cause)
		}
	}()
	return work()
}
