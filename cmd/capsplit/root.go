package main

import (
	"context"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/internal/job"
)

const rootExamples = `  capsplit -r day.pcap -o out                       a file for each TCP or UDP session
  capsplit -r day.pcap -s host -port 443            a file for each host, HTTPS only
  capsplit -r day.pcap -ip 10.0.0.7 -w one.pcap     one host, into one file
  tcpdump -U -w - | capsplit -s seconds 60          a file for each minute, live
  capsplit -r day.pcap --archive day.capz           one indexed archive
  capsplit -r day.capz --id 42 -w - | tshark -r -   one session out of it
  capsplit -r data -recursive --keep-dirs -y npy --layer payload --first-bytes 784`

func (a *app) rootCommand() *cobra.Command {
	var flags splitFlags
	root := &cobra.Command{
		Use:     "capsplit [-r] INPUT... [options]",
		Short:   "Split pcap and pcapng captures, or store them in one indexed archive",
		Example: rootExamples,
		Version: version(),
		Args:    cobra.ArbitraryArgs,

		// Without this, the first word would complete to commands only, and not to files.
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),

		SilenceErrors: true,
		SilenceUsage:  true,
		// From here on, an error is not a mistake in the command line unless it says so.
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
		RunE: func(command *cobra.Command, args []string) error {
			flags.Input.Paths = append(flags.Input.Paths, args...)
			return a.splitCommand(command, &flags)
		},
	}
	cobra.MousetrapHelpText = "" // a capture dropped on the program in Explorer is split
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return explainFlagError(err) })
	describe(root, flags.sections()...)
	root.Flags().Bool("version", false, "")
	root.AddCommand(a.listCommand(), a.infoCommand(), a.indexCommand(), a.verifyCommand(), a.recoverCommand())
	return root
}

func (a *app) splitCommand(command *cobra.Command, f *splitFlags) error {
	if err := f.resolveAliases(); err != nil {
		return usageError{err}
	}
	if f.listFlows {
		return a.listFlows(command.Context(), f)
	}
	if len(f.Input.Paths) == 0 {
		if !isPiped(os.Stdin) {
			return noInput(command)
		}
		f.Input.Paths = []string{job.Standard}
	}
	if err := f.resolve(given{command.Flags()}, a.calledSplitCap); err != nil {
		return usageError{err}
	}
	if threads := f.Tuning.Threads; threads > 0 && threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
	return a.split(command.Context(), f)
}

func (a *app) split(ctx context.Context, f *splitFlags) error {
	a.strict, a.readerMayLeave = f.strict, f.writesPacketsToStandardOutput() || f.Output.Manifest == job.Standard || f.summary == job.Standard
	tally := newTally(a, f)
	err := f.Run(ctx, tally)
	if err != nil && !tally.began {
		return err // the summary's own file may be what was refused
	}
	a.report(err)
	return tally.finish(ctx)
}
