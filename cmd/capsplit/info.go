package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
)

const infoExamples = `  capsplit info day.pcap
  capsplit info captures --format json              a line for each capture in a directory`

func init() { commands = append(commands, infoCommand) }

func infoCommand(c *commandLine) *cobra.Command {
	command := &cobra.Command{
		Use:     "info INPUT... [options]",
		Short:   "Show a capture's time span, traffic, and top services, hosts and names",
		Example: infoExamples,
		RunE:    c.do(func(ctx context.Context, in capsplit.Input, o capsplit.Options) error { return in.Info(ctx, o) }),
	}
	output := newSection("Output")
	output.option("format", "", "FORMAT", "text (default) or json", into(&c.options.Format, nonEmpty))
	describe(command, c.withReadingFlags(output)...)
	return command
}
