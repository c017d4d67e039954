package job

import (
	"context"
	"errors"
	"syscall"
)

// An ExitStatus is that of the process, and of its summary. Scripts depend on the numbers.
type ExitStatus int

// The statuses, other than those of a Signal.
const (
	ExitDone    ExitStatus = 0
	ExitFailed  ExitStatus = 1
	ExitUsage   ExitStatus = 2
	ExitDamaged ExitStatus = 3
)

// The errors that do not mean ExitFailed.
var (
	ErrDamaged    = errors.New("the input is damaged")
	ErrWarned     = errors.New("there were warnings, which --strict does not allow")
	ErrReaderLeft = errors.New("the reader of standard output has left")
)

// MarkError returns err with the same message, but so that errors.Is finds kind in it.
func MarkError(err, kind error) error { return &marked{err, kind} }

type marked struct{ err, kind error }

func (m *marked) Error() string        { return m.err.Error() }
func (m *marked) Unwrap() error        { return m.err }
func (m *marked) Is(target error) bool { return target == m.kind }

// IsSilent reports whether a fault needs no message: the user caused it, or has
// been told already.
func IsSilent(fault error) bool {
	return errors.Is(fault, context.Canceled) || errors.Is(fault, ErrReaderLeft) || errors.Is(fault, ErrWarned)
}

// ExitStatusOf returns the status after these faults. A failure outranks damage, since
// ExitDamaged promises that all else was written.
func ExitStatusOf(ctx context.Context, faults []error) (status ExitStatus) {
	if signal, ok := errors.AsType[Signal](context.Cause(ctx)); ok {
		return signal.Status()
	}
	for _, fault := range faults {
		switch {
		case errors.Is(fault, ErrReaderLeft):
		case errors.Is(fault, ErrDamaged), errors.Is(fault, ErrWarned):
			status = ExitDamaged
		default:
			return ExitFailed
		}
	}
	return status
}

// A Signal is the cause of a context that a signal cancelled.
type Signal syscall.Signal

func (s Signal) Error() string { return "stopped by a signal (" + syscall.Signal(s).String() + ")" }

// Status returns what a shell reports for a process that the signal ended.
func (s Signal) Status() ExitStatus { return 128 + ExitStatus(s) }
