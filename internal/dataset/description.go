package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
)

// A Description says what a dataset holds. Its JSON is dataset.json.
type Description struct {
	Version string   `json:"version"`
	Command []string `json:"command"`
	Content
	Labelling
	// Like is the dataset whose classes this one has, whether or not they have rows here.
	Like string `json:"like,omitempty"`
	// Classes are the labels, sorted by their bytes. A value of y.npy is an index among them, or noClass.
	Classes     []string       `json:"classes"`
	Rows        int            `json:"rows"`
	RowsByClass map[string]int `json:"rows_by_class"`
	// RowsWithoutClass counts the rows that have none of the classes of Like.
	RowsWithoutClass int `json:"rows_without_class"`
	// RowsBySplit has the rows by class of "train", "validation" and "test", if the dataset is split.
	// Those without a class are under "".
	RowsBySplit map[string]map[string]int `json:"rows_by_split"`
	// EmptyRows counts the rows that are all padding.
	EmptyRows int `json:"empty_rows"`
	// LeftOut counts the sessions without a row, by reason.
	LeftOut map[string]uint64 `json:"left_out"`
	Leaks   *Leaks            `json:"leaks,omitempty"`
	Truth   *TruthRecord      `json:"truth,omitempty"`
	// Shard and Shards are those of --shard.
	Shard  *uint64 `json:"shard,omitempty"`
	Shards uint64  `json:"shards,omitempty"`
	// SharesInputs says that rows.csv has the column order, by which a join mixes the shards' rows.
	SharesInputs bool `json:"shares_inputs,omitempty"`
}

// Labelling says where the labels came from. It is empty if there were none, or if joined datasets differ in it.
type Labelling struct {
	// LabelSource is "folder", "file", "name" or "truth".
	LabelSource  string `json:"label_source,omitempty"`
	DefaultLabel string `json:"default_label,omitempty"`
}

// Content says what each row holds.
type Content struct {
	Model string `json:"model,omitempty"`
	// Options spells the model as general options.
	Options string `json:"options"`
	Type    string `json:"dtype"`
	// Shape is that of a row of x.npy, and LengthsShape that of a row of lengths.npy.
	Shape        []int `json:"shape"`
	LengthsShape []int `json:"lengths_shape"`
	// Features names the values of a row or, in a sequence, of each packet.
	Features []string `json:"features,omitempty"`
	Mask     []string `json:"mask,omitempty"`
	// Merged says that the inputs were read as one.
	Merged bool `json:"merged,omitempty"`
	// Settings has the other options that shape a row. It is nil if they are not known.
	Settings Settings `json:"settings"`
}

func (c *Content) row() rowShape        { return rowShape{Type: valueType(c.Type), Shape: c.Shape} }
func (c *Content) lengthsRow() rowShape { return rowShape{Type: int32Type, Shape: c.LengthsShape} }

// Leaks counts the test rows that share something with a training row.
type Leaks struct {
	Twins   int `json:"test_rows_with_twin"`
	Servers int `json:"test_rows_with_server"`
}

// describe counts the rows. leaks is nil unless the dataset is split.
func (b *Builder) describe(leaks *Leaks) Description {
	d := Description{
		Version: report.Version(), Command: append([]string{}, b.options.Command...), Content: b.content, Leaks: leaks, LeftOut: b.leftOut,
		Labelling: b.options.Labelling, Truth: b.truth, SharesInputs: b.options.SharesInputs,
		RowsByClass: map[string]int{}, RowsBySplit: map[string]map[string]int{},
	}
	if shard := b.options.Shard; shard.Count > 0 {
		d.Shard, d.Shards = &shard.Index, shard.Count
	}
	rowsByClass := make([][test + 1]int, len(b.labels))
	var outcomes [outcomeCount]uint64
	for row := range b.rows {
		r := b.record(row)
		outcomes[r.outcome]++
		if r.outcome.isKept() {
			rowsByClass[r.class][r.outcome]++
		}
		if r.outcome.isKept() && r.empty {
			d.EmptyRows++
		}
	}
	for reason := unlabelled; reason < outcomeCount; reason++ {
		d.LeftOut[reason.String()] += outcomes[reason]
	}
	for split := train; split <= test && leaks != nil; split++ {
		d.RowsBySplit[split.String()] = map[string]int{}
	}
	for class, rows := range b.classSizes() {
		if rows == 0 {
			continue
		}
		d.Rows += rows
		d.RowsByClass[b.labels[class]] = rows
		for split := train; split <= test && leaks != nil; split++ {
			d.RowsBySplit[split.String()][b.labels[class]] = rowsByClass[class][split]
		}
	}
	d.RowsWithoutClass = d.RowsByClass[""]
	delete(d.RowsByClass, "")
	if like := b.options.Like; like != nil {
		d.Like = like.Dir
		like.addClasses(&d)
	}
	d.Classes = append([]string{}, slices.Sorted(maps.Keys(d.RowsByClass))...)
	return d
}

// Lines says in a few lines what the dataset holds.
func (d *Description) Lines() []string {
	var classes []string
	for _, class := range d.Classes {
		classes = append(classes, class+" "+formatCount(d.RowsByClass[class]))
	}
	line := fmt.Sprintf("%s of %s %s", units.Counted(uint64(d.Rows), "row"), joinShape(d.Shape, " × "), d.Type)
	if len(classes) > 0 {
		line += fmt.Sprintf(" in %s: %s", formatClasses(len(classes)), units.ListSome(classes))
	}
	lines := []string{line}
	if d.RowsWithoutClass > 0 {
		lines = append(lines, fmt.Sprintf("without a class: %s, with %d in y.npy", units.Counted(uint64(d.RowsWithoutClass), "row"), noClass))
	}
	if d.EmptyRows > 0 {
		lines = append(lines, fmt.Sprintf("all padding: %s; --drop-empty leaves such rows out", units.Counted(uint64(d.EmptyRows), "row")))
	}
	if d.Truth != nil {
		lines = append(lines, d.Truth.line())
	}
	var reasons []string
	for reason := unlabelled; reason < outcomeCount; reason++ {
		if sessions := d.LeftOut[reason.String()]; sessions > 0 {
			reasons = append(reasons, units.FormatCount(sessions)+" "+reason.explanation())
		}
	}
	if reasons != nil {
		lines = append(lines, "sessions left out: "+strings.Join(reasons, ", "))
	}
	if d.Leaks != nil {
		lines = append(lines, fmt.Sprintf("split: %s train, %s validation, %s test", formatCount(d.rowsIn(train)), formatCount(d.rowsIn(validation)), formatCount(d.rowsIn(test))))
	}
	if d.rowsIn(test) > 0 {
		lines = append(lines, fmt.Sprintf("test rows with a twin in the training rows: %s; with a server there: %s", formatCount(d.Leaks.Twins), formatCount(d.Leaks.Servers)))
	}
	return lines
}

func (d *Description) rowsIn(split outcome) (rows int) {
	for _, count := range d.RowsBySplit[split.String()] {
		rows += count
	}
	return rows
}

func formatCount(n int) string { return units.FormatCount(uint64(n)) }

func formatClasses(n int) string {
	if n == 1 {
		return "1 class"
	}
	return formatCount(n) + " classes"
}
