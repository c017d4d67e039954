package report

import (
	"bufio"
	"io"
	"runtime"
	"slices"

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

	line    []byte
	widths  []int
	started bool
}

// NewWriter returns a Writer, which must be flushed. CSV and tables have a
// heading even if there are no rows.
func NewWriter(out io.Writer, layout Layout) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), layout: layout, open: newRowGroup()}
	for _, c := range layout.columns {
		w.widths = append(w.widths, len(c.name))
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
func (w *Writer) writeGroup(g *rowGroup) (err error) {
	g.formatting.Wait()
	if !w.started && w.layout.format != JSON {
		w.started = true
		w.writeHeading(g)
	}
	g.rows = g.rows[:0]
	if w.layout.format != Table {
		_, err = w.out.Write(g.text)
		return err
	}
	text := g.text
	for row := range slices.Chunk(g.cells, len(w.widths)) {
		w.line = w.line[:0]
		for i, c := range row {
			w.appendAligned(i, text[:c.size], c.width)
			text = text[c.size:]
		}
		_, err = w.out.Write(append(w.line, '\n'))
	}
	return err
}

func (w *Writer) writeHeading(first *rowGroup) {
	for i, c := range first.cells {
		width := &w.widths[i%len(w.widths)]
		*width = max(*width, c.width)
	}
	w.line = w.line[:0]
	for i, c := range w.layout.columns {
		switch {
		case w.layout.format == Table:
			w.appendAligned(i, []byte(c.name), len(c.name))
		case i == 0:
			w.line = append(w.line, c.name...)
		default:
			w.line = append(append(w.line, ','), c.name...)
		}
	}
	_, _ = w.out.Write(append(w.line, '\n'))
}

// appendAligned adds a value to the line, padded to the width of column i.
func (w *Writer) appendAligned(i int, value []byte, width int) {
	w.widths[i] = max(w.widths[i], width)
	before, after := 0, w.widths[i]-width
	if w.layout.columns[i].kind == numberCell {
		before, after = after, before
	}
	after += 2
	if i == len(w.widths)-1 {
		after = 0
	}
	w.line = appendSpaces(append(appendSpaces(w.line, before), value...), after)
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}
