package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/units"
)

// A Description says what a dataset holds. Its JSON is dataset.json.
type Description struct {
	Version string   `json:"version"`
	Command []string `json:"command"`
	Content
	// Classes are the labels, sorted by their bytes. A value of y.npy is a place among them.
	Classes     []string       `json:"classes"`
	Rows        int            `json:"rows"`
	RowsByClass map[string]int `json:"rows_by_class"`
	// RowsBySplit has the rows by class of "train", "validation" and "test", if the dataset is split.
	RowsBySplit map[string]map[string]int `json:"rows_by_split"`
	// EmptyRows counts the rows that are all padding.
	EmptyRows int `json:"empty_rows"`
	// LeftOut counts the sessions without a row, by reason.
	LeftOut map[string]uint64 `json:"left_out"`
	Leaks   *Leaks            `json:"leaks,omitempty"`
	// Shard and Shards are those of --shard.
	Shard  *uint64 `json:"shard,omitempty"`
	Shards uint64  `json:"shards,omitempty"`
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
	// Merged says that the inputs were read as one, so that an id means one session in all of them.
	Merged bool `json:"merged,omitempty"`
}

func (c *Content) row() RowShape        { return RowShape{Type: ValueType(c.Type), Shape: c.Shape} }
func (c *Content) lengthsRow() RowShape { return RowShape{Type: Int32, Shape: c.LengthsShape} }

// Leaks counts the test rows that share something with a training row.
type Leaks struct {
	Twins   int `json:"test_rows_with_twin"`
	Servers int `json:"test_rows_with_server"`
}

// Lines says in a few lines what the dataset holds.
func (d *Description) Lines() []string {
	var shape, classes []string
	for _, dimension := range d.Shape {
		shape = append(shape, fmt.Sprint(dimension))
	}
	for _, class := range d.Classes {
		classes = append(classes, class+" "+count(d.RowsByClass[class]))
	}
	line := fmt.Sprintf("%s of %s %s", units.Counted(uint64(d.Rows), "row"), strings.Join(shape, " × "), d.Type)
	if len(classes) > 0 {
		line += fmt.Sprintf(" in %s: %s", countClasses(len(classes)), someOf(classes))
	}
	lines := []string{line}
	if d.EmptyRows > 0 {
		lines = append(lines, fmt.Sprintf("all padding: %s; --drop-empty leaves such rows out", units.Counted(uint64(d.EmptyRows), "row")))
	}
	var reasons []string
	for reason := unlabelled; reason < fateCount; reason++ {
		if sessions := d.LeftOut[reason.String()]; sessions > 0 {
			reasons = append(reasons, units.FormatCount(sessions)+" "+reason.words())
		}
	}
	if reasons != nil {
		lines = append(lines, "sessions left out: "+strings.Join(reasons, ", "))
	}
	if d.Leaks != nil {
		lines = append(lines, fmt.Sprintf("split: %s train, %s validation, %s test", count(d.rowsIn(train)), count(d.rowsIn(validation)), count(d.rowsIn(test))))
	}
	if d.rowsIn(test) > 0 {
		lines = append(lines, fmt.Sprintf("test rows with a twin in the training rows: %s; with a server there: %s", count(d.Leaks.Twins), count(d.Leaks.Servers)))
	}
	return lines
}

func (d *Description) rowsIn(split fate) (rows int) {
	for _, count := range d.RowsBySplit[split.String()] {
		rows += count
	}
	return rows
}

func count(n int) string { return units.FormatCount(uint64(n)) }

func countClasses(n int) string {
	if n == 1 {
		return "1 class"
	}
	return count(n) + " classes"
}

// maxNamed is how many items of a list a message gives.
const maxNamed = 8

func someOf(items []string) string {
	if len(items) > maxNamed {
		items = append(slices.Clip(items[:maxNamed]), "and "+count(len(items)-maxNamed)+" more")
	}
	return strings.Join(items, ", ")
}

// A fate is what becomes of a session: the split of its row, or why it has none.
type fate uint8

const (
	unsplit fate = iota
	train
	validation
	test
	unlabelled
	tooSmall
	empty
	repeated
	smallClass
	largeClass
	fateCount
)

func (f fate) isKept() bool { return f < unlabelled }

// String returns the fate as files spell it. Scripts depend on these names.
func (f fate) String() string {
	return [fateCount]string{"", "train", "validation", "test", "unlabelled", "too_small", "empty", "repeated", "class_too_small", "class_too_large"}[f]
}

func (f fate) words() string {
	return [fateCount]string{
		unlabelled: "without a label", tooSmall: "under --min-packets or --min-bytes", empty: "empty", repeated: "repeated",
		smallClass: "in classes under --min-per-class", largeClass: "beyond --max-per-class",
	}[f]
}
