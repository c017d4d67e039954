package job

import (
	"errors"
	"reflect"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// An ending says how far a task got.
type ending uint8

const (
	finished ending = iota // all that the input has to give was written
	damaged                // the same, but the input has lost its end
	stopped                // all that was read was written, but there was more
	failed
)

// final reports whether running again would get no further.
func (e ending) final() bool { return e == finished || e == damaged }

func endingOf(err error, cutShort bool) ending {
	_, early := errors.AsType[*split.SourceError](err)
	_, damage := errors.AsType[*pcapio.DamageError](err)
	switch whole := err == nil || isCutOrDamaged(err); {
	case whole && !cutShort && damage:
		return damaged
	case whole && !cutShort:
		return finished
	case whole || early:
		return stopped
	}
	return failed
}

// isCutOrDamaged reports whether the input itself is cut off or damaged, so
// that running again would get no further.
func isCutOrDamaged(err error) bool {
	faults := Faults(err)
	for _, fault := range faults {
		_, cut := errors.AsType[*pcapio.CutError](fault)
		if _, damage := errors.AsType[*pcapio.DamageError](fault); !cut && !damage {
			return false
		}
	}
	return len(faults) > 0
}

// Faults takes apart an error that joins several, as that of merged inputs may.
func Faults(err error) (faults []error) {
	switch e := err.(type) { //nolint:errorlint // only these outermost wrappers add no text of their own
	case nil:
	case *split.SourceError:
		return Faults(e.Err)
	case interface{ Unwrap() []error }:
		// fmt.Errorf with several %w unwraps in the same way, but is one sentence.
		if reflect.TypeOf(err) != reflect.TypeOf(errors.Join(errors.ErrUnsupported, errors.ErrUnsupported)) {
			return []error{err}
		}
		for _, inner := range e.Unwrap() {
			faults = append(faults, Faults(inner)...)
		}
	default:
		return []error{err}
	}
	return faults
}
