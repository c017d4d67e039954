package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/units"
)

const recordExamples = `  tcpdump -i eth0 -U -w - | capsplit record /var/lib/packets --keep 500G --keep 30d
  capsplit record /var/lib/packets /var/spool/packets       add what is new in rotated files
  capsplit /var/lib/packets -ip 10.0.0.7 --last 1h -w host.pcap`

func init() { commands = append(commands, recordCommand) }

func recordCommand(c *commandLine) *cobra.Command {
	var ro capsplit.RecordOptions
	command := &cobra.Command{
		Use:     "record DIR [CAPTURE...] [options]",
		Short:   "Add standard input, or captures, to a store of rotated archives",
		Long:    "A store reads as one capture, also while it is recorded. It remembers the files that it has taken, and adds only what is new in them. In --rotate and --keep, 5m is minutes and 5M a size.",
		Example: recordExamples,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usage(errors.New("record needs the store's directory, as in: capsplit record /var/lib/packets"))
			}
			c.paths = append(c.paths, args[1:]...)
			if len(c.paths) == 0 && job.IsTerminal(os.Stdin) {
				return usage(errors.New("no input: pipe a capture in, or name captures after the store's directory"))
			}
			return c.carryOut(command.Context(), func(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
				summary, err := in.Record(ctx, args[0], ro, o)
				c.closeWith(ctx, summary, err)
				return err
			})
		},
	}
	s, o := newSection("The store"), &c.options
	s.option("rotate", "", "TIME|SIZE", "start the next archive after this much of the capture (default 5m); both may be given", timeOrSize(&ro.RotateTime, &ro.RotateBytes, true))
	s.option("keep", "", "TIME|SIZE", "delete archives that were recorded this long ago, such as 30d, or the oldest beyond a size, such as 500G; both may be given", timeOrSize(&ro.KeepTime, &ro.KeepBytes, false))
	s.option("compress", "", "METHOD", "zstd (default), best or none", into(&o.Compress, nonEmpty))
	s.AddFlagSet(c.borrow("", "no-secondary-index").FlagSet)
	s.BoolVar(&o.Verify, "verify", false, "read each archive back before it gets its name")
	less := newSection("Storing less")
	less.option("first-bytes", "", "SIZE", "only the first bytes of each session", into(&o.FirstBytes, positive(units.Bytes)))
	less.option("first-packets", "", "N", "only the first packets of each session", into(&o.FirstPackets, positive(units.Count)))
	less.option("idle", "", "DURATION", "forget a session after this much silence, so that it starts anew (default 5m)", into(&o.Idle, positive(units.Duration)))
	less.AddFlagSet(c.borrow("", "ip", "port", "proto", "filter", "since", "until", "snaplen", "headers-only", "mask", "pseudonymize", "keep-payloads").FlagSet)
	less.option("secrets", "", "WHICH", "decryption secrets to keep: needed, all or none (default: those of the sessions that are kept; none with a mask)", into(&o.Secrets, nonEmpty))
	describe(command, s, less, c.repairFlags(),
		c.borrow("Options", "read", "recursive", "tunnel", "tunnel-port", "summary", "threads", "no-mmap", "strict", "quiet", "verbose"))
	return command
}

// timeOrSize reads a value that is either. Only the letter m could be both, so its case decides.
func timeOrSize(length *time.Duration, size *uint64, bareIsSeconds bool) func(string) error {
	return func(text string) error {
		asTime, notTime := units.Duration(text)
		asSize, notSize := units.Bytes(text)
		both, unit := notTime == nil && notSize == nil, strings.TrimLeft(strings.TrimSpace(text), "0123456789.,_ ")
		isTime := notTime == nil && (!both || unit != "M")
		switch {
		case notTime != nil && notSize != nil, both && unit == "" && !bareIsSeconds:
			return fmt.Errorf("%q will not do: write a time such as 5m or 30d, or a size such as 100M or 500G", text)
		case isTime && asTime <= 0, !isTime && asSize == 0:
			return fmt.Errorf("%q will not do: it must be more than 0", text)
		case isTime && *length != 0, !isTime && *size != 0:
			return fmt.Errorf("%q is a second limit of one kind; give at most one time, such as 5m, and one size, such as 5M", text)
		case isTime:
			*length = asTime
		default:
			*size = asSize
		}
		return nil
	}
}
