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
}

// A Layout is a format and the columns to write in it.
type Layout struct {
	format  Format
	columns []column
}

// NewLayout reads a choice of columns: "a,b" for just those, "+a,b" for those
// after the default ones, or nothing. The name "stats" stands for all Statistics.
func NewLayout(shape Shape, choice string) (Layout, error) {
	choice, adds := strings.CutPrefix(strings.TrimSpace(choice), "+")
	l := Layout{format: shape.Format}
	if adds || choice == "" {
		l.columns = shape.defaultColumns()
	}
	if !adds && choice == "" {
		return l, nil
	}
	for name := range strings.SplitSeq(choice, ",") {
		found, err := shape.lookUp(strings.TrimPrefix(strings.TrimSpace(name), "+"))
		if err != nil {
			return l, err
		}
		for _, c := range found {
			if indexOf(l.columns, c.name) < 0 {
				l.columns = append(l.columns, c)
			}
		}
	}
	return l, nil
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
		columns = tableColumns()
	}
	columns = append(columns, s.outputColumns()...)
	optional := optionalColumns()
	if s.Buckets && !s.Files {
		if s.Format == Table {
			columns[0] = named(optional, "bucket") // in place of the id
		} else {
			columns = append(columns, named(optional, "bucket"))
		}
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

// lookUp returns the column with a name, or those of a set.
func (s Shape) lookUp(name string) ([]column, error) {
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	statistics := statisticColumns()
	if plain == "stats" {
		return statistics, nil
	}
	all := slices.Concat(frozenColumns(), optionalColumns(), s.outputColumns())
	if s.Labels {
		all = append(all, labelColumn())
	}
	all = append(all, statistics...)
	var names []string
	for _, c := range all {
		if c.name == plain {
			return []column{c}, nil
		}
		names = append(names, c.name)
	}
	return nil, fmt.Errorf("there is no column %q; use one of %s, or stats for %s and others like %s", name,
		strings.Join(names[:len(all)-len(statistics)], ", "), statistics[0].name, statistics[len(statistics)-2].name)
}
