package dataset

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split"
)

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

// NewColumns returns the columns of rows.csv, except for the split. The choice is empty, or "+a,b".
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
	if s.Model.flowMeter {
		needs |= report.NeedsFeatures
	} else if s.Model.statistics && !s.Model.hasOwnStatistics() {
		needs |= report.NeedsStatistics
	}
	if s.Labels.Source == byName {
		needs |= report.NeedsName
	}
	return needs
}

// A Capture is an input that is being added.
type Capture struct {
	builder *Builder
	sink    *rowSink
}

// Begin starts the next capture. If that is never added, the dataset cannot be finished.
func (b *Builder) Begin() Capture {
	return Capture{b, &rowSink{Model: b.source.Model, x: b.x, lengths: b.lengths, firstRow: b.rows}}
}

// Sink returns what must see the capture's packets, in a run that tracks its sessions.
func (c Capture) Sink() split.TrackedSink { return c.sink }

// Add takes the capture's sessions, in order of number, once its packets are read.
// small counts the sessions that --min-packets and --min-bytes have left out.
func (c Capture) Add(name string, files []File, sessions report.Rows, small uint64) error {
	b := c.builder
	fileLabels := b.source.Labels.ofFiles(files)
	measures := b.source.Model.measures()
	hasRows := false
	// These are declared once, so that they are not allocated for each session.
	var row, own report.Row
	var values []byte
	var err error
	for row, err = range sessions {
		if err != nil {
			return err
		}
		if b.source.Model.statistics {
			measured := &row
			if b.source.Model.hasOwnStatistics() {
				measured = &own
				c.sink.own.describe(measured, row.Number)
			}
			values = values[:0]
			for _, measure := range measures {
				values = appendFloat(values, measure.Of(measured))
			}
			b.x.put(b.rows, 0, values)
		}
		isEmpty := c.sink.complete(int(row.Number))
		label, isConflict := b.source.Labels.of(&row, fileLabels)
		added := b.add(label, isEmpty)
		if isConflict {
			added.outcome = conflicting
		}
		if !added.outcome.isKept() {
			continue
		}
		hasRows = true
		row.Origin = &report.Origin{Input: row.Origin.Input, Label: b.labels[added.class]}
		if b.lines.Write(row) != nil {
			return b.lines.Flush()
		}
	}
	b.leftOut[tooSmall.String()] += small
	if !hasRows {
		b.inputsWithoutRows = append(b.inputsWithoutRows, name)
	}
	return cmp.Or(b.x.Err(), b.lengths.Err())
}

// remarkOnInputs tells the user of unused labels, and of inputs that gave no row.
func (b *Builder) remarkOnInputs(ctx context.Context) {
	b.source.Labels.remark(ctx)
	if len(b.inputsWithoutRows) == 0 {
		return
	}
	cause := "no TCP or UDP session was selected"
	switch {
	case b.leftOut[tooSmall.String()] > 0:
		cause = "check --min-packets and --min-bytes, which can empty a class of short sessions"
	case b.source.Labels.counts.Conflicting > 0 && b.source.Labels.counts.Unlabelled == 0:
		cause = "equal rows label the sessions differently"
	case b.source.Labels.Source >= byName && b.source.Labels.Default == "":
		cause = "no TCP or UDP session has a label; --default-label gives one to the others"
	}
	notice.Warn(ctx, fmt.Sprintf("no row came from %s: %s", units.ListSome(b.inputsWithoutRows), cause))
}
