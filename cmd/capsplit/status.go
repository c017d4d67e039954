package main

import (
	"context"
	"errors"
	"sync"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// status is an exit status. Frozen: scripts depend on the numbers.
type status int

const (
	done       status = 0
	failed     status = 1
	wrongUsage status = 2
	damaged    status = 3
)

// A usageError is a mistake on the command line, found before anything is written.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// app is one run of the program.
type app struct {
	console        *console.Console
	calledSplitCap bool
	// started is set once the command line has been parsed.
	started bool
	// strict makes a warning count as damage.
	strict bool
	// readerMayLeave is set if data goes to standard output, where a closed pipe is no fault.
	readerMayLeave bool

	mu               sync.Mutex
	status           status
	warnings, errors []string
	readerLeft       bool
}

// report tells the user of each fault in err, and lets it decide the exit status.
func (a *app) report(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, fault := range job.Faults(err) {
		_, usage := errors.AsType[usageError](fault)
		_, cut := errors.AsType[*pcapio.CutError](fault)
		_, damage := errors.AsType[*pcapio.DamageError](fault)
		switch {
		case errors.Is(fault, context.Canceled): // the signal is reported once, at the end
		case a.readerMayLeave && fsys.ClosedPipe(fault):
			a.readerLeft = true
		case usage:
			a.fail(wrongUsage, fault)
		case cut:
			a.warn(fault.Error() + "; every whole packet before it was used")
		case damage:
			a.fail(damaged, fault)
		default:
			a.fail(failed, fault)
		}
	}
}

func (a *app) warn(message string) {
	a.console.Warning(message)
	a.warnings = append(a.warnings, message)
	if a.strict {
		a.worsen(damaged)
	}
}

func (a *app) fail(s status, err error) {
	a.console.Error(err)
	a.errors = append(a.errors, err.Error())
	a.worsen(s)
}

// worsen lets a failure outrank damage, since 3 promises that all else was written.
func (a *app) worsen(s status) {
	if a.status == done || a.status == damaged {
		a.status = s
	}
}
