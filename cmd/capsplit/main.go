// Command capsplit splits pcap and pcapng captures, or stores them in one
// indexed archive. It takes SplitCap's command line.
//
// This package holds flags, spellings and messages. The flags fill a
// capsplit.Options, and each command calls one method of package capsplit.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/cmd/capsplit/internal/heap"
	"github.com/capsplit/capsplit/internal/job"
)

func main() {
	messages := console.New(os.Stderr)
	heap.Tune(messages.Note)
	ctx, stop := watchSignals(context.Background(), messages)
	status := run(ctx, os.Args, os.Stderr)
	stop()
	os.Exit(int(status))
}

// app is one run of the program.
type app struct {
	console        *console.Console
	calledSplitCap bool
	// words are the arguments, as the flag parser gets them.
	words []string
	// started is set once the command line has been parsed.
	started bool
	// closing, if set, prints the summary, which comes after any errors.
	closing func()
}

// run carries out a command line whose first word is the program's name.
func run(ctx context.Context, args []string, messages *os.File) job.ExitStatus {
	a := &app{console: console.New(messages), calledSplitCap: isSplitCap(args[0])}
	root := a.rootCommand()
	a.words = respell(root, args[1:])
	root.SetArgs(a.words)
	command, err := root.ExecuteContextC(ctx)
	a.console.StopProgress()
	faults := job.Faults(err)
	for _, fault := range faults {
		if _, logged := errors.AsType[*capsplit.InputError](fault); !logged && !job.IsSilent(fault) {
			a.console.Error(fault)
		}
	}
	if _, mistake := errors.AsType[*capsplit.UsageError](err); mistake || err != nil && !a.started {
		a.console.Note("try '" + command.CommandPath() + " --help'")
		return job.ExitUsage
	}
	if a.closing != nil {
		a.closing()
	}
	return job.ExitStatusOf(ctx, faults)
}

// usage marks a mistake on the command line, found before anything is written.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return &capsplit.UsageError{Err: err}
}
