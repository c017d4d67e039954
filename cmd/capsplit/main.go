// Command capsplit splits pcap and pcapng captures, or stores them in one
// indexed archive. It takes SplitCap's command line.
//
// This package holds flags, spellings and exit statuses. What a command line
// means is in internal/job, and what the user reads is in internal/console.
package main

import (
	"context"
	"os"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
)

func main() {
	ctx, stop := watchSignals(context.Background(), console.New(os.Stderr))
	status := run(ctx, os.Args, os.Stderr)
	stop()
	os.Exit(int(status))
}

// run carries out a command line whose first word is the program's name.
func run(ctx context.Context, args []string, messages *os.File) status {
	app := &app{console: console.New(messages), calledSplitCap: isSplitCap(args[0])}
	root := app.rootCommand()
	root.SetArgs(respell(root, args[1:]))
	if command, err := root.ExecuteContextC(ctx); err != nil {
		if !app.started {
			err = usageError{err}
		}
		app.report(err)
		if app.status == wrongUsage {
			app.console.Note("try '" + command.CommandPath() + " --help'")
		}
	}
	if signalled, ok := signalStatus(ctx); ok {
		return signalled
	}
	return app.status
}
