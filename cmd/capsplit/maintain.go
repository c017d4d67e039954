package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
)

func init() { commands = append(commands, indexCommand, verifyCommand, recoverCommand) }

const indexExamples = `  capsplit index day.pcap                           writes day.pcap.capidx
  capsplit -r day.pcap -ip 10.0.0.7 -w one.pcap     uses that index`

func indexCommand(c *commandLine) *cobra.Command {
	command := &cobra.Command{
		Use:     "index CAPTURE... [options]",
		Short:   "Index an uncompressed capture, so that queries read only what they need",
		Example: indexExamples,
		RunE: c.do(func(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
			_, err := in.Index(ctx, o)
			return err
		}),
	}
	describe(command, c.reading("a capture or directory; may repeat", "recursive", "index-dir"), c.borrow("Options", "no-secondary-index", "threads", "no-mmap", "strict", "quiet", "verbose"))
	return command
}

func verifyCommand(c *commandLine) *cobra.Command {
	command := &cobra.Command{
		Use:     "verify FILE... [options]",
		Short:   "Check an archive, a store, a capture's index, or the files in a receipt",
		Long:    "The exit status is 3 if a file is damaged or unfinished, or does not match.",
		Example: "  capsplit verify day.capz\n  capsplit verify vendor.json",
		RunE:    c.do(func(ctx context.Context, in capsplit.Input, o capsplit.Options) error { return in.Verify(ctx, o) }),
	}
	describe(command, c.reading("a file to check, or a directory; may repeat", "recursive", "index-dir"), c.borrow("Options", "strict", "quiet", "verbose"))
	return command
}

const recoverExamples = `  capsplit recover day.capz --archive saved.capz      after damage
  capsplit recover day.capz.part --archive day.capz   after a kill`

func recoverCommand(c *commandLine) *cobra.Command {
	command := &cobra.Command{
		Use:     "recover ARCHIVE --archive NEW [options]",
		Short:   "Rebuild a damaged or unfinished archive from its intact parts",
		Long:    "A warning names the packets that are lost. The damaged archive is left as it is.",
		Example: recoverExamples,
		RunE: c.do(func(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
			_, err := in.Recover(ctx, c.archive, o)
			return err
		}),
	}
	output := newSection("Output")
	output.option("archive", "", "FILE", "the new archive", into(&c.archive, nonEmpty))
	output.BoolVarP(&c.options.Delete, "delete", "d", false, "replace an existing file of that name (also --overwrite)")
	output.option("compress", "", "METHOD", "zstd (default), best or none", into(&c.options.Compress, nonEmpty))
	output.alias("overwrite", "delete")
	describe(command, c.reading("the damaged or unfinished archive"), output, c.borrow("Options", "verify", "no-secondary-index", "threads", "strict", "quiet"))
	return command
}

// reading returns the section on input of a command that takes only some kinds of it.
func (c *commandLine) reading(help string, others ...string) section {
	s := newSection("Input")
	s.option("read", "r", "PATH", help, appendTo(&c.paths))
	s.AddFlagSet(c.borrow("", others...).FlagSet)
	return s
}
