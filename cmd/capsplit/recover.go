package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/job"
)

const recoverExamples = `  capsplit recover day.capz --archive saved.capz      after damage
  capsplit recover day.capz.part --archive day.capz   after a kill`

func (a *app) recoverCommand() *cobra.Command {
	i := &inspection{app: a}
	command := &cobra.Command{
		Use:     "recover ARCHIVE --archive NEW [options]",
		Short:   "Rebuild a damaged or unfinished archive from its intact segments",
		Long:    "Each loss is a warning. The damaged archive is left as it is.",
		Example: recoverExamples,
		RunE:    func(command *cobra.Command, args []string) error { return i.recover(command.Context(), args) },
	}
	output := newSection("Output")
	output.option("archive", "", "FILE", "the new archive", into(&i.Output.Path, nonEmpty))
	output.BoolVarP(&i.delete, "delete", "d", false, "replace an existing file of that name (also --overwrite)")
	output.alias("overwrite", "delete")
	describe(command, output, i.borrow("Options", "read", "no-secondary-index", "threads", "strict", "quiet"))
	return command
}

func (i *inspection) recover(ctx context.Context, args []string) error {
	if i.Output.Path == "" || i.Output.Path == job.Standard {
		return usageError{errors.New("name the new archive's file with --archive")}
	}
	if err := refuseTerminal(i.Output.Path); err != nil {
		return usageError{err}
	}
	i.readerMayLeave = job.IsStandardOutput(i.Output.Path)
	if i.Output.Kind = job.ToArchive; i.delete {
		i.Output.Earlier = files.Delete
	}
	subjects, err := i.subjects(ctx, args)
	if err != nil {
		return err
	}
	if len(subjects) > 1 {
		return usageError{errors.New("recover takes one archive at a time")}
	}
	account, losses, err := subjects[0].Recover(ctx)
	if i.console.StopProgress(); err != nil {
		return err
	}
	for _, loss := range losses {
		i.warn(subjects[0].Name() + ": " + describeLoss(loss))
	}
	outcome := fmt.Sprintf("recovered %s into %s", console.Counted(account.Written, "packet"), i.Output.Path)
	if len(losses) == 0 {
		outcome += "; nothing was lost"
	}
	i.say(outcome)
	return nil
}

// describeLoss counts packets from 1, as --packet and Wireshark do.
func describeLoss(loss archive.Loss) string {
	place := fmt.Sprintf("%s from byte %d", console.Counted(uint64(loss.Length), "byte"), loss.Offset)
	switch {
	case loss.Surplus:
		return fmt.Sprintf("what follows its end at byte %d was left out; if that is another archive, get it with `tail -c +%d`", loss.Offset, loss.Offset+1)
	case loss.Unbounded:
		return fmt.Sprintf("its end is missing from byte %d; any packets from number %d on are lost", loss.Offset, loss.FirstPacket+1)
	case loss.Packets == 0:
		return place + " could not be used, but no packet was lost there"
	}
	return fmt.Sprintf("%s could not be used; packets %d to %d are lost", place, loss.FirstPacket+1, loss.FirstPacket+loss.Packets)
}
