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
	store := &capsplit.RecordOptions{}
	command := &cobra.Command{
		Use:   "record DIR [CAPTURE...] [options]",
		Short: "Record standard input or captures into a directory of rotated archives",
		Long: "Every command reads the directory, a store, as one capture, also while it is recorded.\n" +
			"A capture that is named again adds only its new packets.\n" +
			"--rotate and --keep each take a time, a size, or one of each. 5m is minutes, and 5M is a size.",
		Example: recordExamples,
		RunE:    func(command *cobra.Command, args []string) error { return c.runRecord(command.Context(), args, *store) },
	}
	describe(command,
		c.storeFlags(store),
		c.storeLessFlags(),
		c.repairFlags(),
		c.borrow("Input", "read", "recursive", "tunnel", "tunnel-port"),
		c.borrow("Reporting", "summary", "strict", "quiet", "verbose"),
		c.borrow("Tuning", "threads", "no-mmap", "no-secondary-index"),
	)
	return command
}

func (c *commandLine) runRecord(ctx context.Context, args []string, store capsplit.RecordOptions) error {
	if len(args) == 0 {
		return usage(errors.New("record needs the store's directory, as in: capsplit record /var/lib/packets"))
	}
	c.paths = append(c.paths, args[1:]...)
	if len(c.paths) == 0 && job.IsTerminal(os.Stdin) {
		return usage(errors.New("no input: pipe a capture in, or name captures after the store's directory"))
	}
	return c.run(ctx, func(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
		summary, err := in.Record(ctx, args[0], store, o)
		c.summarize(ctx, summary, err)
		return err
	})
}

func (c *commandLine) storeFlags(store *capsplit.RecordOptions) section {
	s, o := newSection("The store"), &c.options
	rotate := timeOrSize{time: &store.RotateTime, size: &store.RotateBytes, secondsByDefault: true}
	keep := timeOrSize{time: &store.KeepTime, size: &store.KeepBytes}
	s.option("rotate", "", "TIME|SIZE", "start a new archive after this much of the capture (default 5m)", rotate.set)
	s.option("keep", "", "TIME|SIZE", "delete the oldest archives beyond this age or total size, such as 30d or 500G", keep.set)
	s.option("compress", "", "METHOD", "zstd (default), best or none", into(&o.Compress, nonEmpty))
	s.BoolVar(&o.Verify, "verify", false, "read each finished archive back to check it")
	return s
}

func (c *commandLine) storeLessFlags() section {
	s, o := newSection("Storing less"), &c.options
	s.option("first-bytes", "", "SIZE", "only the first bytes of each session", into(&o.FirstBytes, positive(units.Bytes)))
	s.option("first-packets", "", "N", "only the first packets of each session", into(&o.FirstPackets, positive(units.Count)))
	s.option("idle", "", "DURATION", "count a session from 0 again after this much silence (default 5m)", into(&o.Idle, positive(units.Duration)))
	s.option("active", "", "DURATION", "also count it from 0 again this long after its start", into(&o.Active, positive(units.Duration)))
	selecting := c.borrow("", "ip", "port", "proto", "filter", "since", "until")
	hiding := c.borrow("", "snaplen", "decap", "headers-only", "mask", "pseudonymize", "keep-payloads", "secrets")
	s.AddFlagSet(selecting.FlagSet)
	s.AddFlagSet(hiding.FlagSet)
	return s
}

// A timeOrSize is the target of a flag that takes a duration, a size, or one of each.
type timeOrSize struct {
	time *time.Duration
	size *uint64
	// secondsByDefault accepts a number without a unit.
	secondsByDefault bool
}

func (t timeOrSize) set(text string) error {
	duration, timeErr := units.Duration(text)
	size, sizeErr := units.Bytes(text)
	isTime, isSize := timeErr == nil, sizeErr == nil
	if isTime && isSize {
		// A bare number and the letter m parse as both. The letter's case decides.
		unit := strings.TrimLeft(strings.TrimSpace(text), "0123456789.,_ ")
		isSize = unit == "M"
		isTime = !isSize && (unit != "" || t.secondsByDefault)
	}
	switch {
	case !isTime && !isSize:
		return fmt.Errorf("%q will not do: write a time such as 5m or 30d, or a size such as 100M or 500G", text)
	case isTime && duration <= 0, isSize && size == 0:
		return fmt.Errorf("%q will not do: it must be more than 0", text)
	case isTime && *t.time != 0, isSize && *t.size != 0:
		return fmt.Errorf("%q is a second limit of one kind; give at most one time, such as 5m, and one size, such as 5M", text)
	case isTime:
		*t.time = duration
	default:
		*t.size = size
	}
	return nil
}
