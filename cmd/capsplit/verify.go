package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/pcapio"
)

func (a *app) verifyCommand() *cobra.Command {
	i := &inspection{app: a}
	command := &cobra.Command{
		Use:     "verify ARCHIVE... [options]",
		Short:   "Check every byte of an archive",
		Long:    "The exit status is 3 if an archive is damaged or unfinished.",
		Example: "  capsplit verify day.capz",
		RunE: i.forEach(func(ctx context.Context, subject job.Capture) error {
			checked, err := subject.Verify(ctx)
			if _, damage := errors.AsType[*pcapio.DamageError](err); damage {
				return fmt.Errorf("%w; capsplit recover saves the intact segments", err)
			} else if err == nil {
				i.say(fmt.Sprintf("%s is intact: %s in %s", subject.Name(), console.Counted(checked.Packets, "packet"), console.Counted(checked.Segments, "segment")))
			}
			return err
		}),
	}
	describe(command, i.borrow("Options", "read", "recursive", "quiet", "verbose"))
	return command
}
