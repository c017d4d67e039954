package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/job"
)

// watchSignals cancels the context on the first signal, so that what was read
// gets written. A later one ends the process at once, for when that hangs.
func watchSignals(parent context.Context, messages *console.Console) (ctx context.Context, stop func()) {
	// A write to a closed pipe then fails, instead of killing the process halfway.
	signal.Ignore(syscall.SIGPIPE)
	watched := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		watched = append(watched, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, watched...)
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		var first time.Time
		for received := range signals {
			number, _ := received.(syscall.Signal)
			cancel(job.Signal(number))
			// timeout(1) and shells may deliver one signal twice, to the process and to its group.
			if first.IsZero() {
				first = time.Now()
				time.AfterFunc(2*time.Second, func() {
					messages.Note("still writing, or waiting for a reader; a second signal ends the run at once")
				})
			} else if time.Since(first) > time.Second {
				os.Exit(int(job.Signal(number).Status()))
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
