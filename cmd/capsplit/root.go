package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/files"
)

const rootExamples = `  capsplit -r day.pcap -o out                       a file for each TCP or UDP session
  capsplit -r day.pcap -s host -port 443            a file for each host, HTTPS only
  capsplit -r day.pcap -ip 10.0.0.7 -w one.pcap     one host, into one file
  tcpdump -U -w - | capsplit -s seconds 60          a file for each minute, live
  capsplit -r day.pcap --archive day.capz           one indexed archive
  capsplit -r day.capz --id 42 -w - | tshark -r -   one session out of it
  capsplit -r day.capz --name example.com -o site   the sessions with one site
  capsplit info day.pcap                            a first look at a capture`

// rootCommand returns the program's command, which splits, with all the others below it.
func (a *app) rootCommand() *cobra.Command {
	c, modes := &commandLine{app: a}, &rsplitcapModes{}
	root := &cobra.Command{
		Use:     "capsplit [-r] INPUT... [options]",
		Short:   "Split pcap and pcapng captures, or store them in one indexed archive",
		Example: rootExamples,
		Version: report.Version(),
		Args:    cobra.ArbitraryArgs,

		// Without this, the first word would complete to commands only, and not to files.
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),

		SilenceErrors: true,
		SilenceUsage:  true,
		// From here on, an error is not a mistake in the command line unless it says so.
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
		RunE:             func(root *cobra.Command, args []string) error { return c.runRoot(root, args, modes) },
	}
	cobra.MousetrapHelpText = "" // a capture dropped on the program in Explorer is split
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return explainFlagError(err) })
	describe(root, c.sections()...)
	root.Flags().AddFlagSet(modes.flags().FlagSet)
	root.Flags().Bool("version", false, "")
	root.Flags().Bool("help-all", false, "")
	// Only one command runs, so all can fill the same command line.
	for _, newCommand := range commands {
		root.AddCommand(newCommand(c))
	}
	return root
}

func (c *commandLine) runRoot(root *cobra.Command, args []string, modes *rsplitcapModes) error {
	if root.Flags().Changed("help-all") {
		return root.Help()
	}
	c.paths = append(c.paths, args...)
	if err := cmp.Or(checkCommandWords(root, args), modes.rewrite(c)); err != nil {
		return usage(err)
	}
	switch {
	case modes.listFlows:
		dropSplitOptions(&c.options)
		return c.run(root.Context(), list)
	case len(c.paths) == 0 && root.Flags().NFlag() == 0 && !isPiped(os.Stdin):
		return root.Help()
	case c.calledSplitCap && !root.Flags().Changed("compat"):
		c.options.Compat = c.writesAsSplitCap()
	}
	if err := cmp.Or(c.checkOnePlace(), c.checkWildcard()); err != nil {
		return usage(err)
	}
	return c.run(root.Context(), c.split)
}

// destinations are the flags that say where packets go. Each is a method of capsplit.Input.
type destinations struct {
	directory, file, archive, bundle string
	pipe                             bool
}

func (d *destinations) checkOnePlace() error {
	var given []string
	for _, flag := range []struct {
		name  string
		given bool
	}{{"-o", d.directory != ""}, {"--pipe", d.pipe}, {"-w", d.file != ""}, {"--archive", d.archive != ""}, {"--bundle", d.bundle != ""}} {
		if flag.given {
			given = append(given, flag.name)
		}
	}
	if len(given) > 1 {
		return fmt.Errorf("%s cannot be used with %s: choose one place for the packets", given[0], given[1])
	}
	return nil
}

func (d *destinations) write(ctx context.Context, in capsplit.Input, o capsplit.Options) (*capsplit.Summary, error) {
	switch {
	case d.archive != "":
		return in.Store(ctx, d.archive, o)
	case d.file != "":
		return in.Write(ctx, d.file, o)
	case d.bundle != "":
		return in.Bundle(ctx, d.bundle, o)
	case d.pipe:
		return in.Pipe(ctx, o)
	}
	return in.Split(ctx, d.directory, o)
}

func (c *commandLine) split(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
	c.takesAll = true
	summary, err := c.write(ctx, in, o)
	c.summarize(ctx, summary, err)
	return err
}

// summarize makes the run end with its summary, which may be nil.
func (c *commandLine) summarize(ctx context.Context, summary *capsplit.Summary, err error) {
	if summary == nil {
		return
	}
	c.closing = func() {
		if signal, ok := errors.AsType[job.Signal](context.Cause(ctx)); ok {
			c.console.Note(signal.Error())
		}
		if !c.quiet && !errors.Is(err, job.ErrReaderLeft) && summary.Inputs > 0 {
			c.console.Summary(summary, c.takesAll && !c.options.All && !c.hasType("stream", "conversation"))
		}
	}
}

// writesAsSplitCap reports whether the output is of a kind that SplitCap writes.
func (c *commandLine) writesAsSplitCap() bool {
	named, _ := job.FormatOfName(c.file, files.Format{}, false, false)
	return c.archive == "" && c.hasType("", "pcap", "L7") && named.Type == files.Pcap
}

func (c *commandLine) hasType(types ...string) bool {
	_, err := units.Choose(c.options.Type, types...)
	return err == nil
}
