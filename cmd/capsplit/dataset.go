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
  capsplit dataset web.capz --label name --min-per-class 50 --split 70/0/30 --split-by client -o data`

func init() { commands = append(commands, datasetCommand) }

func datasetCommand(c *commandLine) *cobra.Command {
	d := &capsplit.DatasetOptions{Command: append([]string{"capsplit"}, os.Args[1:]...)}
	command := &cobra.Command{
		Use:     "dataset INPUT... -o DIR [options]",
		Short:   "Make labelled NumPy arrays, with a row for each session",
		Long:    "It writes x.npy, y.npy, lengths.npy, rows.csv and dataset.json.\n--model is a preset of the other options under Rows, and those override it.",
		Example: datasetExamples,
		RunE: c.do(func(ctx context.Context, in capsplit.Input, o capsplit.Options) error {
			summary, err := in.Dataset(ctx, c.directory, *d, o)
			c.summarize(ctx, summary, err)
			return err
		}),
	}
	sessions := c.borrow("Sessions", "idle", "reuse", "min-packets", "min-bytes", "mask")
	describe(command, c.withReadingFlags(c.rowFlags(d), labelFlags(d), samplingFlags(d), c.datasetOutputFlags(d), sessions)...)
	return command
}

func (c *commandLine) rowFlags(d *capsplit.DatasetOptions) section {
	s, o := newSection("Rows"), &c.options
	s.option("model", "", "NAME", "sequence (default), stats, ustc, yatc, netmamba or etbert", into(&d.Model, nonEmpty))
	s.option("features", "", "LIST", "numbers for each packet: size, direction, gap, length, flags, window; or stats", into(&d.Features, nonEmpty))
	s.option("first-packets", "", "N", "take the first N packets of each session", into(&o.FirstPackets, positive(units.Count)))
	s.BoolVar(&d.WithPayload, "with-payload", false, "take only the packets that have a payload")
	s.option("first-bytes", "", "SIZE", "join the packets, and take this many bytes", into(&o.FirstBytes, positive(units.Bytes)))
	s.option("snaplen", "", "SIZE", "take at most this many bytes of each packet", into(&o.SnapLength, positive(units.Bytes)))
	s.option("layer", "", "LAYER", "where each packet starts: frame (default), ip, transport or payload", into(&o.Layer, nonEmpty))
	s.option("offset", "", "SIZE", "skip this many bytes after the start of the layer", into(&d.Offset, pointer(units.Bytes)))
	s.option("header-bytes", "", "SIZE", "put this many bytes of IP and transport headers before each payload", into(&d.HeaderBytes, pointer(units.Bytes)))
	s.BoolVar(&d.ZeroAddresses, "zero-addresses", false, "zero the IP addresses but, unlike --mask ip, keep the checksums")
	s.option("shape", "", "SHAPE", "the shape of a row, such as 28x28", into(&d.Shape, nonEmpty))
	return s
}

func labelFlags(d *capsplit.DatasetOptions) section {
	s := newSection("Labels")
	s.option("label", "", "SOURCE", "folder (default), file, name, or a CSV file of labels (a truth file)", into(&d.Label, nonEmpty))
	s.option("default-label", "", "LABEL", "the label of unlabelled sessions, which are otherwise left out", into(&d.DefaultLabel, nonEmpty))
	s.option("label-column", "", "HEADING", "the truth file's column of labels (default label)", into(&d.LabelColumn, nonEmpty))
	s.option("label-zone", "", "ZONE", "the truth file's time zone: UTC, -03:00 or Europe/Berlin", into(&d.LabelZone, nonEmpty))
	s.option("label-dates", "", "ORDER", "dmy or mdy, for dates such as 03/07/2017", into(&d.LabelDates, nonEmpty))
	s.option("label-pm-before", "", "HOUR", "read hours below this as PM; 8 for CIC-IDS2017", into(&d.LabelPMBefore, positive(units.Count)))
	return s
}

func samplingFlags(d *capsplit.DatasetOptions) section {
	s := newSection("Sampling and splitting (applied in this order)")
	s.BoolVar(&d.DropEmpty, "drop-empty", false, "leave out the rows that are all padding")
	s.BoolVar(&d.Unique, "unique", false, "leave out the rows that repeat an earlier one, of any class")
	s.option("min-per-class", "", "N", "leave out the classes with fewer rows", into(&d.MinPerClass, units.Count))
	s.option("max-per-class", "", "N", "keep a random sample of N rows of each larger class", into(&d.MaxPerClass, positive(units.Count)))
	s.option("split", "", "A/B/C", "percentages of each class for train, validation and test, such as 80/10/10", into(&d.Split, nonEmpty))
	s.option("split-by", "", "UNIT", "keep each session (default), client, server or file within one split", into(&d.SplitBy, nonEmpty))
	s.option("seed", "", "N", "draw another sample and split (default 0)", into(&d.Seed, units.Count))
	return s
}

func (c *commandLine) datasetOutputFlags(d *capsplit.DatasetOptions) section {
	s, o := newSection("Output"), &c.options
	s.option("output", "o", "DIR", "the dataset's directory", into(&c.directory, nonEmpty))
	s.BoolVarP(&o.Delete, "delete", "d", false, "replace an earlier dataset there, once the new one is whole")
	s.alias("overwrite", "delete")
	s.option("columns", "", "+LIST", "add columns to rows.csv, such as +name,part", into(&o.Columns, nonEmpty))
	s.BoolVar(&d.Join, "join", false, "join datasets, or the shards of one, that are given as inputs")
	s.AddFlagSet(c.borrow("", "summary", "receipt", "shard").FlagSet)
	return s
}
