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
// after the default ones, or nothing. The name "stats" stands for all Statistics.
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
	for name := range strings.SplitSeq(choice, ",") {
		found, err := shape.allColumns().lookUp(strings.TrimPrefix(strings.TrimSpace(name), "+"))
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
type catalog struct{ single, statistics []column }

func (s Shape) allColumns() catalog {
	single := slices.Concat(frozenColumns(), optionalColumns(), groupColumns(), s.outputColumns())
	if s.Labels {
		single = append(single, labelColumn())
	}
	return catalog{single, statisticColumns()}
}

// lookUp returns the column with a name, or those of a set.
func (all catalog) lookUp(name string) ([]column, error) {
	if strings.EqualFold(name, "stats") {
		return all.statistics, nil
	}
	c, err := all.one(name)
	if err != nil {
		return nil, fmt.Errorf("%w, or stats for all from %s on", err, all.statistics[0].name)
	}
	return []column{c}, nil
}

// one returns the column with a name, in any letter case and with hyphens or underscores.
func (all catalog) one(name string) (column, error) {
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	var names []string
	for _, columns := range [][]column{all.single, all.statistics} {
		for i := range columns {
			if columns[i].name == plain {
				return columns[i], nil
			}
			names = append(names, columns[i].name)
		}
	}
	return column{}, fmt.Errorf("there is no column %.80q; use one of %s", name, strings.Join(names, ", "))
}
