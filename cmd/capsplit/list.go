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
  capsplit list day.pcap --columns cic --format csv  CICFlowMeter's flows and features
  capsplit list day.pcap -s host --sort bytes        a row for each host
  capsplit list day.capz --where 'duration > 10m'    long sessions
  capsplit list archives --merge --format json       a directory as one capture`

func init() { commands = append(commands, listCommand) }

func listCommand(c *commandLine) *cobra.Command {
	command := &cobra.Command{
		Use:     "list INPUT... [options]",
		Short:   "Print a row for each session",
		Long:    "A row counts only the selected packets. Give its id to --id to extract that session.",
		Example: listExamples,
		RunE:    c.do(list),
	}
	rows, o := newSection("Rows"), &c.options
	rows.option("format", "", "FORMAT", "table (default), csv or json (JSON Lines)", into(&o.Format, nonEmpty))
	rows.option("sort", "", "COLUMN", "sort by this column, counts from high to low; :asc or :desc may follow", into(&o.Sort, nonEmpty))
	rows.option("limit", "", "N", "print only the first N rows", func(text string) error {
		limit, err := units.Count(text)
		o.Limit = new(int(min(limit, math.MaxInt)))
		return err
	})
	rows.AddFlagSet(c.borrow("", "columns").FlagSet)
	buckets := c.borrow("Grouping (each bucket of packets becomes a row)", "group", "all", "key", "idle", "active", "reuse", "min-packets", "min-bytes")
	describe(command, c.withReadingFlags(rows, buckets)...)
	return command
}

func list(ctx context.Context, in capsplit.Input, o capsplit.Options) error { return in.List(ctx, o) }
