package report

import (
	"slices"

	"github.com/capsplit/capsplit/internal/predicate"
)

// Where is the expressions that a row must all meet. Once it is filled, any number of goroutines may use it.
type Where []expression

type expression struct {
	test  predicate.Test[Row]
	needs Needs
}

// Add adds an expression, in the language of package predicate.
func (w *Where) Add(text string) error {
	all := Shape{}.allColumns()
	test, used, err := predicate.Parse(text, func(name string) (predicate.Column[Row], error) {
		c, err := all.one(name)
		return predicate.Column[Row]{Values: c.values, IsEmpty: c.isEmpty}, err
	})
	if err != nil {
		return err
	}
	e := expression{test: test}
	for _, name := range used {
		c, _ := all.one(name) // the parser has found it
		e.needs |= c.needs
	}
	*w = append(*w, e)
	return nil
}

// Needs returns what the rows must hold to be tested.
func (w Where) Needs() (needs Needs) {
	for _, e := range w {
		needs |= e.needs
	}
	return needs
}

// Filter returns the rows that meet every expression.
func (w Where) Filter(rows Rows) Rows {
	if len(w) == 0 {
		return rows
	}
	return func(yield func(Row, error) bool) {
		var tested Row // one for all rows, since the tests make it escape
		fails := func(e expression) bool { return !e.test(&tested) }
		for row, err := range rows {
			tested = row
			if (err != nil || !slices.ContainsFunc(w, fails)) && !yield(row, err) {
				return
			}
		}
	}
}
