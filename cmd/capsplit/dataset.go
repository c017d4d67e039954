package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/units"
)

const datasetExamples = `  capsplit dataset captures -recursive --split 80/10/10 -o data
  capsplit dataset USTC-TFC2016 -recursive --label file --model yatc --mask shortcuts -o data
  capsplit dataset monday.pcap --label attacks.csv --default-label BENIGN --model stats --idle 2m -o data
  capsplit dataset web.capz --label name --min-per-class 50 --split 70/0/30 --split-by client -o data
  capsplit dataset today.pcap --like data -o new`

func init() { commands = append(commands, datasetCommand) }

func datasetCommand(c *commandLine) *cobra.Command {
	d := &capsplit.DatasetOptions{Command: append([]string{"capsplit"}, os.Args[1:]...)}
	sessions := c.sessionFlags(d)
	command := &cobra.Command{
		Use:     "dataset INPUT... -o DIR [options]",
		Short:   "Make labelled NumPy arrays, with a row for each session",
		Long:    "It writes x.npy, y.npy, lengths.npy, rows.csv and dataset.json.\n--model is a preset of the other options under Rows, and those override it.",
		Example: datasetExamples,
		RunE: c.do(func(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
			o.Reuse = sessions.Changed("reuse") && !d.NoReuse // given, so that --like does not override it
			summary, err := in.Dataset(ctx, c.directory, *d, o)
			c.summarize(ctx, summary, err)
			return err
		}),
	}
	describe(command, c.withReadingFlags(c.rowFlags(d), labelFlags(d), samplingFlags(d), c.datasetOutputFlags(d), sessions)...)
	return command
}

func samplingFlags(d *capsplit.DatasetOptions) section {
	s := newSection("Sampling and splitting (applied in this order)")
	s.BoolVar(&d.DropEmpty, "drop-empty", false, "leave out the rows that are all padding")
	s.BoolVar(&d.Unique, "unique", false, "leave out the rows that repeat an earlier one, of any class")
	s.option("min-per-class", "", "N", "leave out the classes with fewer rows", into(&d.MinPerClass, units.Count))
	s.option("max-per-class", "", "N", "keep a random sample of N rows of each larger class", into(&d.MaxPerClass, positive(units.Count)))
	s.option("split", "", "A/B/C", "percentages of each class for train, validation and test, such as 80/10/10", into(&d.Split, nonEmpty))
	s.option("split-by", "", "UNIT", "keep each session (default), client, server or file within one split; time tests on the latest rows", into(&d.SplitBy, nonEmpty))
	s.option("seed", "", "N", "draw another sample and split (default 0)", into(&d.Seed, units.Count))
	return s
}

func (c *commandLine) datasetOutputFlags(d *capsplit.DatasetOptions) section {
	s, o := newSection("Output"), &c.options
	s.option("output", "o", "DIR", "the dataset's directory", into(&c.directory, nonEmpty))
	s.BoolVarP(&o.Delete, "delete", "d", false, "replace an earlier dataset there, once the new one is whole")
	s.alias("overwrite", "delete")
	s.option("columns", "", "+LIST", "add columns to rows.csv, such as +name,part", into(&o.Columns, nonEmpty))
	s.option("like", "", "DIR", "take the options and class numbers of this earlier dataset", into(&d.Like, nonEmpty))
	s.BoolVar(&d.Join, "join", false, "join datasets, or the shards of one, that are given as inputs")
	s.AddFlagSet(c.borrow("", "summary", "receipt", "shard").FlagSet)
	return s
}
