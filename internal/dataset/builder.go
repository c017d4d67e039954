// Package dataset turns sessions into a labelled dataset: NumPy arrays, a table of
// their rows, and a description.
//
// The captures are read once. Every session gets a provisional row as its packets
// come, and a line in a scratch table. Only then is it decided which rows stay and
// in which split, from a few bytes for each, and the arrays close their gaps in place:
//
//	Add or Join, for each input ─▶ choose ─▶ split ─▶ write ─▶ rename
//
// No result depends on threads, paths or the machine. A Builder is for one goroutine.
package dataset

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
)

// Options say where a dataset goes and which of its rows are kept.
type Options struct {
	Destination
	Choice
	// Command and Shard are recorded in the description.
	Command []string
	Shard   session.Shard
}

// A Source says how captures become rows.
type Source struct {
	Model  *Model
	Labels Labels
	// Columns are those of rows.csv, from NewColumns.
	Columns report.Layout
	// Mask and Merged are recorded in the description.
	Mask   []string
	Merged bool
}

// NewColumns returns the columns of rows.csv, less the last. The choice is empty, or "+a,b".
func NewColumns(choice string) (report.Layout, error) {
	added, adds := strings.CutPrefix(strings.TrimSpace(choice), "+")
	if !adds && choice != "" {
		return report.Layout{}, fmt.Errorf("rows.csv always has its usual columns; write +%s to add to them", added)
	}
	if adds {
		added += ","
	}
	return report.NewLayout(report.Shape{Format: report.CSV, Labels: true}, "+"+added+"input,label")
}

// Needs returns what a capture's rows must hold.
func (s *Source) Needs() report.Needs {
	needs := s.Columns.Needs()
	if s.Model.statistics {
		needs |= report.NeedsStatistics
	}
	if s.Labels.Source == ByName {
		needs |= report.NeedsName
	}
	return needs
}

// A record is what is kept in memory of each provisional row.
type record struct {
	// class is a place in Builder.labels.
	class uint32
	fate  fate
	empty bool
}

// A Builder makes one dataset.
type Builder struct {
	options    Options
	content    Content
	out        *output
	x, lengths *ArrayWriter

	// table has the heading of rows.csv and a line for each labelled row, all without their split.
	table       *fsys.Scratch
	tableWriter *bufio.Writer
	// source and lines are nil when datasets are joined.
	source *Source
	lines  *report.Writer
	// heading is that of the first dataset that was joined.
	heading string

	records session.Column[record]
	rows    int
	labels  []string
	classes map[string]uint32
	leftOut map[string]uint64
	// barren is the inputs that gave no row.
	barren []string
}

// New begins a dataset of captures. It must be closed.
func New(o Options, source *Source) (*Builder, error) {
	content := source.Model.content()
	content.Mask, content.Merged = source.Mask, source.Merged
	b, err := newBuilder(o, content)
	if err == nil {
		b.source, b.lines = source, report.NewWriter(b.tableWriter, source.Columns)
	}
	return b, err
}

func newBuilder(o Options, content Content) (b *Builder, err error) {
	b = &Builder{options: o, content: content, classes: map[string]uint32{}, leftOut: map[string]uint64{}}
	if b.out, err = o.claim(); err != nil {
		return nil, err
	}
	if b.table, err = fsys.CreateScratch(); err != nil {
		return nil, errors.Join(fsys.Explain("create", "a temporary file in TMPDIR", err), b.out.discard())
	}
	b.x, b.lengths = NewArrayWriter(b.out.parts[xFile], content.row()), NewArrayWriter(b.out.parts[lengthsFile], content.lengthsRow())
	b.tableWriter = bufio.NewWriterSize(explained{b.table.File}, 64<<10)
	return b, nil
}

// Close removes all that Finish has not given its name.
func (b *Builder) Close() error { return errors.Join(b.out.discard(), b.table.Close()) }

// A Capture is an input that is being added.
type Capture struct {
	builder *Builder
	sink    *sink
}

// Begin starts the next capture. If that is never added, the dataset cannot be finished.
func (b *Builder) Begin() Capture {
	return Capture{b, &sink{Model: b.source.Model, x: b.x, lengths: b.lengths, firstRow: b.rows}}
}

// Sink returns what must see the capture's packets, in a run that tracks its TCP and UDP sessions.
func (c Capture) Sink() split.TrackedSink { return c.sink }

// Add takes the capture's sessions, in order of number, once its packets are
// read. Small counts those that were left out before.
func (c Capture) Add(name string, files []File, sessions report.Rows, small uint64) error {
	b, labelled := c.builder, false
	ofFiles, measures := b.source.Labels.ofFiles(files), statistics()
	var row report.Row
	var values []byte
	var err error
	for row, err = range sessions {
		if err != nil {
			return err
		}
		if b.source.Model.statistics {
			values = values[:0]
			for _, measure := range measures {
				values = appendFloat(values, measure.Of(&row))
			}
			b.x.Put(b.rows, 0, values)
		}
		if kept := b.add(b.source.Labels.of(&row, ofFiles), c.sink.complete(int(row.Number))); kept.fate.isKept() {
			origin := report.Origin{Input: row.Origin.Input, Label: b.labels[kept.class]}
			labelled, row.Origin = true, &origin
			if b.lines.Write(row) != nil {
				return b.lines.Flush()
			}
		}
	}
	b.leftOut[tooSmall.String()] += small
	if !labelled {
		b.barren = append(b.barren, name)
	}
	return cmp.Or(b.x.Err(), b.lengths.Err())
}

// add records the next provisional row.
func (b *Builder) add(label string, empty bool) *record {
	r := b.record(b.rows)
	b.rows++
	if label == "" {
		r.fate = unlabelled
		return r
	}
	class, known := b.classes[label]
	if !known {
		// Labels are shown in terminals, and must read the same in CSV and JSON.
		printable := text.Printable(label)
		class, known = b.classes[printable]
		if !known {
			class, b.labels = uint32(len(b.labels)), append(b.labels, printable)
		}
		b.classes[label], b.classes[printable] = class, class
	}
	r.class, r.empty = class, empty
	return r
}

func (b *Builder) record(row int) *record { return b.records.At(session.Row(row)) }

// kept yields the rows that are not left out so far.
func (b *Builder) kept(yield func(int, *record) bool) {
	for row := range b.rows {
		if r := b.record(row); r.fate.isKept() && !yield(row, r) {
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
	}
	if err := cmp.Or(b.tableWriter.Flush(), b.x.Flush(b.rows), b.lengths.Flush(b.rows)); err != nil {
		return nil, err
	}
	twins, err := b.choose(ctx)
	if err != nil {
		return nil, err
	}
	leaks, err := b.split(ctx, twins)
	if err != nil {
		return nil, err
	}
	result := &Result{Description: b.describe(leaks)}
	b.remarkOnSplits(ctx, &result.Description)
	if result.Packets, err = b.write(ctx, &result.Description); err != nil {
		return nil, err
	}
	if result.Files, err = b.out.commit(ctx, &result.Description); err != nil {
		return nil, err
	}
	return result, nil
}

func (b *Builder) remarkOnInputs(ctx context.Context) {
	b.source.Labels.remark(ctx)
	if len(b.barren) == 0 {
		return
	}
	cause := "no TCP or UDP session was selected"
	switch {
	case b.leftOut[tooSmall.String()] > 0:
		cause = "check --min-packets and --min-bytes, which can empty a class of short sessions"
	case b.source.Labels.Source >= ByName && b.source.Labels.Default == "":
		cause = "no TCP or UDP session has a label; --default-label gives one to the others"
	}
	notice.Warn(ctx, fmt.Sprintf("no row came from %s: %s", someOf(b.barren), cause))
}

// Replaces reports whether Finish gives up an earlier dataset.
func (b *Builder) Replaces() bool { return b.out.description.Replaces() }
