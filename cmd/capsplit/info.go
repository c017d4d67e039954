package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/report"
)

const infoExamples = `  capsplit info day.pcap
  capsplit info captures --format json              a line for each capture in a directory`

func (a *app) infoCommand() *cobra.Command {
	i := &inspection{app: a}
	asJSON, shown := false, false
	command := &cobra.Command{
		Use:     "info INPUT... [options]",
		Short:   "Show a capture's format, time span, counts, top talkers and traffic over time",
		Example: infoExamples,
		RunE: i.forEach(func(ctx context.Context, subject job.Subject) error {
			overview, err := subject.Overview(ctx)
			if a.console.StopProgress(); overview == nil {
				return err
			}
			a.readerMayLeave = true
			if shown && !asJSON {
				fmt.Println()
			}
			shown = true
			return errors.Join(err, fsys.Explain("write", "standard output", writeOverview(overview, asJSON)))
		}),
	}
	output := newSection("Output")
	output.option("format", "", "FORMAT", "text (default) or json", into(&asJSON, oneOf([]choice[bool]{{"text", false}, {"table", false}, {"json", true}}...)))
	describe(command, output, i.borrow("Input", "read", "recursive", "merge", "tunnel", "threads", "no-mmap", "strict", "quiet", "verbose"))
	return command
}

func writeOverview(overview *report.Overview, asJSON bool) error {
	if asJSON {
		return overview.WriteJSON(os.Stdout)
	}
	// Windows' older console shows escape codes as text.
	styled := isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" &&
		(runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return overview.WriteText(os.Stdout, styled)
}
