package report

import (
	"fmt"
	"slices"
	"strings"
)

// A Shape says what rows are about, which decides their default columns.
type Shape struct {
	Format Format
	// Files is set for a manifest, and Arrays if those files are arrays.
	Files, Arrays bool
	// Labels offers the column label to rows that are not those of arrays.
	Labels bool
	// Inputs says that rows come from several inputs.
	Inputs bool
	// Parts says that sessions are cut into parts.
	Parts bool
	// Buckets says that rows are of other buckets than sessions.
	Buckets bool
	// Unrelated says that such a bucket may have sessions with different ends.
	Unrelated bool
	// Unnumbered says that the rows' IDs cannot be given to --id.
	Unnumbered bool
	// Width is that of the terminal which a table must fit, or 0.
	Width int
	// SortedBy names a column that a table shows even in a narrow terminal.
	SortedBy string
}

// A Layout is a format and the columns to write in it.
type Layout struct {
	format  Format
	columns []column
	width   int
}

// NewLayout reads a choice of columns: "a,b" for just those, "+a,b" for those
// after the default ones, or nothing. The name "stats" stands for all Statistics,
// and "cic" for CICFlowMeter's columns.
func NewLayout(shape Shape, choice string) (Layout, error) {
	choice, adds := strings.CutPrefix(strings.TrimSpace(choice), "+")
	l := Layout{format: shape.Format, width: shape.Width}
	if adds || choice == "" {
		l.columns = shape.defaultColumns()
		l.alwaysShow(shape.SortedBy)
	}
	if !adds && choice == "" {
		return l, nil
	}
	all := shape.allColumns()
	for name := range strings.SplitSeq(choice, ",") {
		found, err := all.lookUp(name)
		if err != nil {
			return l, err
		}
		for _, c := range found {
			if indexOf(l.columns, c.name) < 0 {
				l.columns = append(l.columns, c)
			}
			l.alwaysShow(c.name)
		}
	}
	return l, nil
}

// ChoosesFeatures reports whether a choice of columns has any of CICFlowMeter's. It leaves mistakes for NewLayout to find.
func ChoosesFeatures(choice string) bool {
	if choice == "" {
		return false
	}
	layout, _ := NewLayout(Shape{Files: true, Arrays: true}, choice)
	return layout.Needs()&NeedsFeatures != 0
}

// alwaysShow keeps a column in a narrow terminal, if the layout has it.
func (l *Layout) alwaysShow(name string) {
	if at := indexOf(l.columns, name); at >= 0 {
		l.columns[at].fit.hide = never
	}
}

// Needs returns what the rows must hold for these columns.
func (l Layout) Needs() (needs Needs) {
	for _, c := range l.columns {
		needs |= c.needs
	}
	return needs
}

// defaultColumns returns those that are shown without --columns. CSV gets more than
// its frozen columns only if its rows could not be told apart otherwise.
func (s Shape) defaultColumns() []column {
	columns := frozenColumns()
	if s.Format == Table {
		columns = s.tableColumns()
	}
	columns = append(columns, s.outputColumns()...)
	optional := optionalColumns()
	if s.Buckets && !s.Files && s.Format != Table {
		columns = append(columns, named(optional, "bucket"))
	}
	if s.Parts && s.Format != CSV {
		columns = append(columns, named(optional, "part"))
	}
	if s.Inputs && s.Format != CSV {
		columns = append(columns, named(optional, "input"))
	}
	return columns
}

// outputColumns are those of a manifest that say where a row's packets went.
func (s Shape) outputColumns() (columns []column) {
	if s.Files {
		columns = append(columns, fileColumn())
	}
	if s.Arrays {
		columns = append(columns, arrayColumns()...)
	}
	return columns
}

// A catalog is the columns that users can name.
type catalog struct{ single, statistics, features []column }

func (s Shape) allColumns() catalog {
	single := slices.Concat(frozenColumns(), optionalColumns(), groupColumns(), s.outputColumns())
	features := featureColumns()
	if s.Labels { // beside a real label, CICFlowMeter's placeholder could only mislead
		single = append(single, labelColumn())
	} else {
		features = append(features, placeholderLabelColumn())
	}
	return catalog{single, statisticColumns(), features}
}

// lookUp returns the column with a name, or those of a set.
func (all catalog) lookUp(name string) ([]column, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "+")
	switch strings.ToLower(name) {
	case "stats":
		return all.statistics, nil
	case "cic":
		return all.features, nil
	}
	c, err := all.one(name)
	if err != nil {
		return nil, fmt.Errorf("%w; stats stands for all from %s on, and cic for all of CICFlowMeter's", err, all.statistics[0].name)
	}
	return []column{c}, nil
}

// one returns the column with a name. An exact spelling comes first, which tells Label from label.
func (all catalog) one(name string) (column, error) {
	if at := indexOf(all.features, name); at >= 0 {
		return all.features[at], nil
	}
	plain := plainName(name)
	var names []string
	for _, c := range slices.Concat(all.single, all.statistics) {
		if c.name == plain {
			return c, nil
		}
		names = append(names, c.name)
	}
	for _, c := range all.features {
		if plainName(c.name) == plain && c.name != placeholderLabel {
			return c, nil
		}
	}
	return column{}, fmt.Errorf(`there is no column %.80q; use one of %s, or a heading of --columns cic, such as "Flow Bytes/s" or flow_bytes_s`, name, strings.Join(names, ", "))
}

// plainName spells a name in lower case, with an underscore between its words.
func plainName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("_- /.", r) })
	return strings.Join(words, "_")
}
