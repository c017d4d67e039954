package report

import (
	"bufio"
	"io"
	"runtime"
	"strings"

	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/internal/profile"
)

// rowsPerGroup is the size of a rowGroup. The first group sets the widths of a table.
// A wider value further down widens its column from there on.
const rowsPerGroup = 1000

// maxGroupsAhead bounds the memory of the groups that other goroutines are formatting.
const maxGroupsAhead = 16

// A Writer writes rows. It formats them on all cores, so what a row points
// to must not change before Flush.
type Writer struct {
	out    *bufio.Writer
	layout Layout
	// open takes the next rows. ahead has the earlier groups that are not written yet.
	open  *rowGroup
	ahead container.Queue[*rowGroup]
	// table is nil for the other formats.
	table *table
}

// NewWriter returns a Writer, which must be flushed. CSV and tables have a
// heading even if there are no rows.
func NewWriter(out io.Writer, layout Layout) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), layout: layout, open: newRowGroup()}
	switch layout.format {
	case Table:
		w.table = newTable(layout)
	case CSV:
		var names []string
		for _, c := range layout.columns {
			names = append(names, c.name)
		}
		_, _ = w.out.WriteString(strings.Join(names, ",") + "\n") // Flush returns any error
	}
	return w
}

// Write adds a row. An error may be that of an earlier one.
func (w *Writer) Write(row Row) error {
	g := w.open
	g.rows = append(g.rows, row)
	if len(g.rows) < rowsPerGroup {
		return nil
	}
	g.formatting.Go(func() {
		profile.Enter(profile.Spread)
		g.format(w.layout)
	})
	w.ahead.Push(g)
	if w.ahead.Len() > min(runtime.GOMAXPROCS(0), maxGroupsAhead) {
		w.open = w.ahead.Pop()
		return w.writeGroup(w.open)
	}
	w.open = newRowGroup()
	return nil
}

// Flush writes what is left, and must follow the last row.
func (w *Writer) Flush() error {
	w.open.format(w.layout)
	for w.ahead.Len() > 0 {
		_ = w.writeGroup(w.ahead.Pop()) // the last Flush returns any error
	}
	_ = w.writeGroup(w.open)
	return w.out.Flush()
}

// writeGroup waits for the text of a group, writes it, and empties the group.
func (w *Writer) writeGroup(g *rowGroup) error {
	g.formatting.Wait()
	g.rows = g.rows[:0]
	if w.table != nil {
		return w.table.write(w.out, g)
	}
	_, err := w.out.Write(g.text)
	return err
}
