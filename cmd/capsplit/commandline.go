package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/cmd/capsplit/internal/heap"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/notice"
)

// A commandLine is what the flags of any command fill.
type commandLine struct {
	*app
	options        capsplit.Options
	paths          []string
	quiet, verbose bool
	destinations
	// takesAll is set if the command has the flag --all, which the summary may then advise.
	takesAll bool

	// shared caches the sections that commands borrow from.
	shared []section
}

// borrow returns a section of options that mean what they do in a split.
func (c *commandLine) borrow(title string, names ...string) section {
	borrowed := newSection(title)
	for _, name := range names {
		for _, s := range c.sections() {
			if flag := s.Lookup(name); flag != nil {
				borrowed.AddFlag(flag)
			}
		}
	}
	return borrowed
}

// An action is what a command does with its inputs and options.
type action func(context.Context, capsplit.Input, capsplit.Options) error

// do makes a command's RunE, which takes bare arguments as inputs.
func (c *commandLine) do(act action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c.paths = append(c.paths, args...)
		return c.run(command.Context(), act)
	}
}

// run connects the options to the console. With no input named, a piped one is read.
func (c *commandLine) run(ctx context.Context, act action) error {
	if len(c.paths) == 0 && isPiped(os.Stdin) {
		c.paths = []string{job.Standard}
	}
	if err := c.checkStrayWords(); err != nil {
		return usage(err)
	}
	o := c.options
	o.NoMmap = o.NoMmap || heap.IsAddressSpaceTight()
	o.IndexDir = cmp.Or(o.IndexDir, os.Getenv("CAPSPLIT_INDEX_DIR"))
	if o.Threads > 0 && o.Threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(o.Threads)
	}
	levels := []slog.Level{notice.LevelNote, slog.LevelWarn, slog.LevelError}
	if c.verbose {
		levels = append(levels, slog.LevelDebug)
	}
	if !c.quiet {
		levels, o.Progress = append(levels, slog.LevelInfo), c.console.Progress
	}
	o.Logger = c.console.Logger(levels...)
	return act(ctx, capsplit.Files(c.paths...), o)
}

// isPiped reports whether something may be feeding the file. A terminal or the
// null device is not.
func isPiped(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}
