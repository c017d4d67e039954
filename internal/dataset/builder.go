package dataset

import (
	"bufio"
	"cmp"
	"context"
	"errors"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/split/session"
)

// Options say where a dataset goes and which of its rows are kept.
type Options struct {
	Destination
	Choice
	// Like is nil unless the classes are those of an earlier dataset.
	Like *Like
	// SharesInputs says that the other shards have the other sessions of the same captures.
	SharesInputs bool
	// These are recorded in the description.
	Command   []string
	Shard     session.JobShard
	Settings  Settings
	Labelling Labelling
}

// A record is what is kept in memory of each provisional row.
type record struct {
	// class is an index in Builder.labels.
	class   uint32
	outcome outcome
	empty   bool
}

// A Builder makes one dataset.
type Builder struct {
	options    Options
	content    Content
	out        *output
	x, lengths *arrayWriter

	// table has the heading of rows.csv and a line for each labelled row, all without their split.
	table       *fsys.Spool
	tableWriter *bufio.Writer
	// source and lines are nil when datasets are joined.
	source *Source
	lines  *report.Writer
	// heading is that of the first dataset that was joined.
	heading string

	// records has one record for each of the provisional rows, which rows counts.
	records session.Column[record]
	rows    int
	// labels has the label of each class, and classes the class of each label.
	labels  []string
	classes map[string]uint32
	// unknown has the labels that the classes of Options.Like lack.
	unknown map[string]bool
	// order has each row's place among those of all shards, if they share their inputs. captures counts those.
	order    session.Column[uint64]
	captures uint64
	// leftOut counts by reason the sessions that have no provisional row.
	leftOut map[string]uint64
	// truth is nil unless the labels come from truth files.
	truth *TruthRecord
	// inputsWithoutRows has the names of those inputs, for a warning.
	inputsWithoutRows []string
}

// New begins a dataset of captures. It must be closed.
func New(o Options, source *Source) (*Builder, error) {
	b, err := newBuilder(o, source.Content(o.Settings))
	if err == nil {
		b.source = source
		b.lines = report.NewWriter(b.tableWriter, source.Columns)
	}
	return b, err
}

func newBuilder(o Options, content Content) (b *Builder, err error) {
	b = &Builder{options: o, content: content, classes: map[string]uint32{}, unknown: map[string]bool{}, leftOut: map[string]uint64{}}
	b.out, err = o.createOutput()
	if err != nil {
		return nil, err
	}
	b.table = fsys.NewSpool("the dataset's table", 256<<10)
	b.x = newArrayWriter(b.out.parts[xFile], content.row())
	b.lengths = newArrayWriter(b.out.parts[lengthsFile], content.lengthsRow())
	b.tableWriter = bufio.NewWriterSize(b.table, 64<<10)
	return b, nil
}

// Close removes the temporary files, and the dataset's own unless Finish has succeeded.
func (b *Builder) Close() error { return errors.Join(b.out.discard(), b.table.Close()) }

// add records the next provisional row of a capture.
func (b *Builder) add(label string, empty bool) *record {
	if like := b.options.Like; like != nil && like.Labels != LabelsGiven {
		return b.addRecord(record{class: b.classOf(b.labelIfKnown(label)), empty: empty})
	}
	if label == "" {
		return b.addRecord(record{outcome: unlabelled})
	}
	return b.addRecord(record{class: b.classOf(label), empty: empty})
}

func (b *Builder) addRecord(r record) *record {
	added := b.record(b.rows)
	*added = r
	b.rows++
	return added
}

// classOf returns a label's index in labels. The empty label is that of rows without a class.
func (b *Builder) classOf(label string) uint32 {
	class, known := b.classes[label]
	if !known {
		// Labels are shown in terminals, and must read the same in CSV and JSON.
		printable := text.Printable(label)
		class, known = b.classes[printable]
		if !known {
			class = uint32(len(b.labels))
			b.labels = append(b.labels, printable)
		}
		b.classes[label], b.classes[printable] = class, class
	}
	return class
}

// nameOf returns a class as messages spell it.
func (b *Builder) nameOf(class int) string { return cmp.Or(b.labels[class], "the rows without one") }

func (b *Builder) record(row int) *record { return b.records.At(session.Row(row)) }

// kept yields the rows that are not left out so far.
func (b *Builder) kept(yield func(int, *record) bool) {
	for row := range b.rows {
		if r := b.record(row); r.outcome.isKept() && !yield(row, r) {
			return
		}
	}
}

// A Result is a finished dataset.
type Result struct {
	Description
	// Packets counts those of the sessions that have a row.
	Packets uint64
	Files   []string
}

// Finish chooses and splits the rows, and gives the files their names.
func (b *Builder) Finish(ctx context.Context) (*Result, error) {
	if b.lines != nil {
		_ = b.lines.Flush() // tableWriter keeps the error
		b.remarkOnInputs(ctx)
		b.truth = b.source.Labels.truthRecord(b.options.Shard.Count > 0)
	}
	if err := cmp.Or(b.tableWriter.Flush(), b.x.Flush(b.rows), b.lengths.Flush(b.rows)); err != nil {
		return nil, err
	}
	b.dropUnknownClasses(ctx)
	twins, err := b.choose(ctx)
	if err != nil {
		return nil, err
	}
	leaks, err := b.split(ctx, twins)
	if err != nil {
		return nil, err
	}
	result := &Result{Description: b.describe(leaks)}
	result.Packets, err = b.write(ctx, &result.Description)
	if err != nil {
		return nil, err
	}
	result.Files, err = b.out.commit(ctx, &result.Description)
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Replaces reports whether Finish will replace an earlier dataset.
func (b *Builder) Replaces() bool { return b.out.description.Replaces() }
