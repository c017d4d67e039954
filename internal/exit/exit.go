// Package exit decides a run's exit status from its errors, for the process and
// for the summary alike. It has no state.
package exit

import (
	"context"
	"errors"
	"syscall"
)

// Status is an exit status. Frozen: scripts depend on the numbers.
type Status int

// The statuses, other than those of a Signal.
const (
	Done       Status = 0
	Failed     Status = 1
	WrongUsage Status = 2
	Damaged    Status = 3
)

// The errors that do not mean Failed.
var (
	ErrDamaged    = errors.New("the input is damaged")
	ErrWarned     = errors.New("there were warnings, which --strict does not allow")
	ErrReaderLeft = errors.New("the reader of standard output has left")
)

// Mark returns err with the same words, but so that errors.Is finds kind in it.
func Mark(err, kind error) error { return &marked{err, kind} }

type marked struct{ err, kind error }

func (m *marked) Error() string        { return m.err.Error() }
func (m *marked) Unwrap() error        { return m.err }
func (m *marked) Is(target error) bool { return target == m.kind }

// Silent reports whether a fault needs no message: the user caused it, or has
// been told already.
func Silent(fault error) bool {
	return errors.Is(fault, context.Canceled) || errors.Is(fault, ErrReaderLeft) || errors.Is(fault, ErrWarned)
}

// Of returns the status after these faults. A failure outranks damage, since
// Damaged promises that all else was written.
func Of(ctx context.Context, faults []error) (status Status) {
	if signal, ok := errors.AsType[Signal](context.Cause(ctx)); ok {
		return signal.Status()
	}
	for _, fault := range faults {
		switch {
		case errors.Is(fault, ErrReaderLeft):
		case errors.Is(fault, ErrDamaged), errors.Is(fault, ErrWarned):
			status = Damaged
		default:
			return Failed
		}
	}
	return status
}

// A Signal is the cause of a context that a signal cancelled.
type Signal syscall.Signal

func (s Signal) Error() string { return "stopped by a signal (" + syscall.Signal(s).String() + ")" }

// Status returns what a shell reports for a process that the signal ended.
func (s Signal) Status() Status { return 128 + Status(s) }
