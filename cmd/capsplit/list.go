package main

import (
	"context"
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
)

const listExamples = `  capsplit list day.pcap --sort bytes --limit 20    the largest sessions
  capsplit list day.capz -port 53 --format csv      DNS sessions, for a spreadsheet
  capsplit list archives --merge --format json      a directory as one capture`

// listing is the command line of list.
type listing struct {
	inspection
	format report.Format
	order  report.Order
	limit  uint64
}

func (a *app) newListing() *listing {
	return &listing{inspection: inspection{app: a}, limit: math.MaxUint64}
}

func (a *app) listCommand() *cobra.Command {
	l := a.newListing()
	command := &cobra.Command{
		Use:     "list INPUT [options]",
		Short:   "Print a row for each session",
		Long:    "A row counts the selected packets. Its id is that of the whole capture, as --id takes it.",
		Example: listExamples,
		RunE:    func(command *cobra.Command, args []string) error { return l.run(command.Context(), args) },
	}
	rows := newSection("Rows")
	rows.option("format", "", "FORMAT", "table (default), csv or json (JSON Lines)", l.format.Set)
	rows.option("sort", "", "COLUMN", "a column or duration; amounts fall and all else rises, unless :asc or :desc follows", l.order.Set)
	rows.option("limit", "", "N", "only the first rows", into(&l.limit, units.Count))
	describe(command, rows, selectionFlags(&l.Selection),
		l.borrow("Input", "read", "recursive", "merge", "tunnel", "threads", "no-mmap", "strict", "quiet", "verbose"))
	return command
}

// listFlows is RSplitCap's spelling of list.
func (a *app) listFlows(ctx context.Context, f *splitFlags) error {
	l := a.newListing()
	l.splitFlags = *f
	return l.run(ctx, nil)
}

func (l *listing) run(ctx context.Context, args []string) error {
	l.Input.Paths = append(l.Input.Paths, args...)
	if err := l.checkStrayWords(); err != nil {
		return usageError{err}
	}
	subjects, err := l.subjects(ctx, nil)
	if err != nil {
		return err
	}
	if len(subjects) > 1 {
		return usageError{errors.New("sessions are numbered within one capture; name one input, or use --merge to list these as one")}
	}
	l.readerMayLeave = true
	defer l.console.StopProgress()
	return subjects[0].Sessions(ctx, &l.Selection, func(sessions report.Sessions) error {
		l.console.StopProgress()
		writing := ctx
		if ctx.Err() != nil { // the signal ended a stream, and what was read is listed
			writing = context.WithoutCancel(ctx)
		}
		return l.write(writing, l.order.First(l.limit, sessions))
	})
}

func (l *listing) write(ctx context.Context, sessions report.Sessions) error {
	out := report.NewWriter(os.Stdout, l.format, report.List)
	for session, err := range sessions {
		if err != nil {
			return err
		}
		if ctx.Err() != nil || out.Write(report.Row{Session: session}) != nil {
			break // Close returns the same error
		}
	}
	return fsys.Explain("write", "standard output", out.Close())
}
