package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/job"
)

const indexExamples = `  capsplit index day.pcap                           writes day.pcap.capidx
  capsplit -r day.pcap -ip 10.0.0.7 -w one.pcap     now reads only what it needs`

func (a *app) indexCommand() *cobra.Command {
	i := &inspection{app: a}
	command := &cobra.Command{
		Use:     "index CAPTURE... [options]",
		Short:   "Write an index beside an uncompressed capture, and leave the capture alone",
		Example: indexExamples,
		RunE: i.forEach(func(ctx context.Context, subject job.Capture) error {
			sidecar, account, err := subject.WriteSidecar(ctx)
			if a.console.StopProgress(); sidecar != "" {
				i.say(fmt.Sprintf("indexed %s in %s", console.Counted(account.Read, "packet"), sidecar))
			}
			return err
		}),
	}
	describe(command, i.borrow("Options", "read", "recursive", "no-secondary-index", "threads", "no-mmap", "strict", "quiet", "verbose"))
	return command
}
