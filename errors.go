package capsplit

import (
	"fmt"

	"github.com/capsplit/capsplit/internal/job"
)

// A method's error may join several, so test it with errors.Is or errors.As.
var (
	// ErrDamaged means that an input could not be read to its end. All packets
	// before the damage were used. A capture that is only cut off gives a warning.
	ErrDamaged = job.ErrDamaged
	// ErrWarned means that there was a warning under Options.Strict.
	ErrWarned = job.ErrWarned
)

// A UsageError is a mistake in a call. Nothing was read or written.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

func usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// An InputError is a failure while working on one input. It does not stop the
// other inputs, so it is logged at once, as well as returned at the end.
type InputError struct {
	Input string
	Err   error
}

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }
