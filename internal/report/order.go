package report

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/capsplit/capsplit/index"
)

// Sessions yields sessions, and ends after an error. It can be run many times.
type Sessions = iter.Seq2[index.Session, error]

// rowsPerPass bounds the memory of sorting, which holds twice as many rows.
const rowsPerPass = 1 << 17

// An Order sorts rows by a column, and keeps equal rows in their order. The zero Order sorts nothing.
type Order struct {
	by         column
	ascending  func(a, b *Row) int
	descending bool
}

// ParseOrder reads a column's name, which ":asc" or ":desc" may follow. Without
// either, counts sort from high to low and all else from low to high.
func ParseOrder(text string) (Order, error) {
	name, direction, _ := strings.Cut(strings.ToLower(text), ":")
	if direction != "" && direction != "asc" && direction != "desc" {
		return Order{}, fmt.Errorf("there is no direction %q; use asc or desc", direction)
	}
	by, err := Shape{}.allColumns().one(name)
	if err != nil {
		return Order{}, err
	}
	ascending := by.values.Order()
	if ascending == nil {
		var first, second []byte
		ascending = func(a, b *Row) int {
			first, second = by.append(first[:0], a), by.append(second[:0], b)
			return bytes.Compare(first, second)
		}
	}
	return Order{by, ascending, direction == "desc" || direction == "" && by.descending}, nil
}

// Column returns the name of the column that is sorted by, or "".
func (o Order) Column() string { return o.by.name }

// Needs returns what the rows must hold to be sorted.
func (o Order) Needs() Needs { return o.by.needs }

// A numberedRow is a row with its position before sorting.
type numberedRow struct {
	Row
	position uint64
}

// compare puts rows whose column is mixed, and so empty, last.
func (o Order) compare(a, b *numberedRow) int {
	mixedA, mixedB := a.Mixed&o.by.field, b.Mixed&o.by.field
	order := 0
	if mixedA|mixedB == 0 {
		order = o.ascending(&a.Row, &b.Row)
		if o.descending {
			order = -order
		}
	}
	return cmp.Or(cmp.Compare(mixedA, mixedB), order, cmp.Compare(a.position, b.position))
}

// First returns the first rows in this order, up to limit. To keep memory flat,
// it runs through all the rows again for each rowsPerPass that it returns. With
// inOnePass it runs through them once, and holds as many as it returns.
func (o Order) First(limit uint64, rows Rows, inOnePass bool) Rows {
	switch {
	case limit == 0:
		return func(func(Row, error) bool) {}
	case o.ascending != nil && inOnePass:
		rows = o.sorted(int(min(limit, math.MaxInt/2)), rows)
	case o.ascending != nil:
		rows = o.sorted(int(min(limit, rowsPerPass)), rows)
	}
	return func(yield func(Row, error) bool) {
		left := limit
		for row, err := range rows {
			left--
			if !yield(row, err) || left == 0 {
				return
			}
		}
	}
}

// sorted finds in each pass the perPass rows that follow those yielded so far.
func (o Order) sorted(perPass int, rows Rows) Rows {
	return func(yield func(Row, error) bool) {
		best := topN[numberedRow]{count: perPass, compare: o.compare}
		var candidate, lastYielded numberedRow
		for pass := 0; ; pass++ {
			candidate.position = 0
			for row, err := range rows {
				if err != nil {
					yield(row, err)
					return
				}
				candidate.Row = row
				candidate.position++
				if pass == 0 || o.compare(&candidate, &lastYielded) > 0 {
					best.offer(&candidate)
				}
			}
			found := best.take()
			for _, lastYielded = range found {
				if !yield(lastYielded.Row, nil) {
					return
				}
			}
			if len(found) < perPass {
				return
			}
		}
	}
}
