package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/units"
)

const listExamples = `  capsplit list day.pcap --sort bytes --limit 20     the largest sessions
  capsplit list day.capz -port 53 --format csv       DNS sessions, for a spreadsheet
  capsplit list day.pcap --idle 2m --columns +stats  flows and their statistics
  capsplit list day.pcap -s host --sort bytes        a row for each host
  capsplit list archives --merge --format json       a directory as one capture`

func init() { commands = append(commands, listCommand) }

func listCommand(c *commandLine) *cobra.Command {
	command := &cobra.Command{
		Use:     "list INPUT... [options]",
		Short:   "Print a row for each session",
		Long:    "A row counts the selected packets. Its id is that of the whole capture, as --id takes it.",
		Example: listExamples,
		RunE:    c.do(list),
	}
	rows, o := newSection("Rows"), &c.options
	rows.option("format", "", "FORMAT", "table (default), csv or json (JSON Lines)", into(&o.Format, nonEmpty))
	rows.option("sort", "", "COLUMN", "counts sort from high to low, all else from low to high; :asc or :desc may follow", into(&o.Sort, nonEmpty))
	rows.option("limit", "", "N", "only the first rows", func(text string) error {
		limit, err := units.Count(text)
		o.Limit = new(int(min(limit, math.MaxInt)))
		return err
	})
	describe(command, rows, c.selectionFlags(),
		c.borrow("Sessions", "group", "all", "key", "idle", "reuse", "min-packets", "min-bytes", "columns"), c.repairFlags(),
		c.borrow("Input", "read", "recursive", "merge", "tunnel", "tunnel-port", "index-dir", "threads", "no-mmap", "strict", "quiet", "verbose"))
	return command
}

func list(ctx context.Context, in capsplit.Input, o capsplit.Options) error { return in.List(ctx, o) }
