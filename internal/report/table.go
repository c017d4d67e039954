package report

import (
	"io"
	"slices"

	"github.com/mattn/go-runewidth"
)

// A fitting says how a column may give way in a table that is wider than its terminal.
// With the zero fitting, it is always shown whole.
type fitting struct {
	// shortest is the width to which values may be cut, or 0 if they never are.
	shortest int
	// rank orders the columns that may be left out, from 1 for the first to go. It is 0 for the others.
	rank int
}

// shortestText leaves enough of a name to recognise it.
const shortestText = 18

// columnGap is the number of spaces between two columns.
const columnGap = 2

// A table aligns cells in columns, and fits those to a terminal.
type table struct {
	columns []column
	// limit is the width of the terminal, or 0 if there is none.
	limit int
	// widest has the width of each column's widest value so far. Widths has the room that
	// it gets, which is 0 if it is left out. It is nil until the heading is written.
	widest, widths []int
	line           []byte
}

func newTable(layout Layout) *table {
	t := &table{columns: layout.columns, limit: layout.width}
	for _, c := range layout.columns {
		t.widest = append(t.widest, len(c.name))
	}
	return t
}

// write writes the rows of a group. A heading comes first, and again if they need other columns left out.
func (t *table) write(out io.Writer, g *rowGroup) (err error) {
	for i, cell := range g.cells {
		widest := &t.widest[i%len(t.widest)]
		*widest = max(*widest, cell.width)
	}
	before := t.widths
	t.widths = t.fit()
	if !slices.EqualFunc(before, t.widths, func(a, b int) bool { return (a == 0) == (b == 0) }) {
		for i, c := range t.columns {
			t.addCell(i, []byte(c.name), len(c.name))
		}
		err = t.endLine(out)
	}
	text := g.text
	for row := range slices.Chunk(g.cells, len(t.columns)) {
		for i, cell := range row {
			t.addCell(i, text[:cell.size], cell.width)
			text = text[cell.size:]
		}
		err = t.endLine(out)
	}
	return err
}

// fit leaves out as few columns as it must, and then cuts values as little as it must.
// If no choice fits the terminal, the lines will wrap anyway, so it keeps everything.
func (t *table) fit() []int {
	widths := slices.Clone(t.widest)
	if t.limit == 0 {
		return widths
	}
	for {
		if cut := t.cutToLimit(widths); cut != nil {
			return cut
		}
		next := -1
		for i, c := range t.columns {
			if widths[i] > 0 && c.fit.rank > 0 && (next < 0 || c.fit.rank < t.columns[next].fit.rank) {
				next = i
			}
		}
		if next < 0 {
			return slices.Clone(t.widest)
		}
		widths[next] = 0
	}
}

// cutToLimit narrows the widest of the columns that may be cut until the line fits. It returns nil if it never does.
func (t *table) cutToLimit(widths []int) []int {
	cut := make([]int, len(widths))
	for most := t.limit; most > 0; most-- {
		total := -columnGap
		for i, c := range t.columns {
			cut[i] = widths[i]
			if c.fit.shortest > 0 {
				cut[i] = min(widths[i], max(most, c.fit.shortest))
			}
			if cut[i] > 0 {
				total += cut[i] + columnGap
			}
		}
		if total <= t.limit {
			return cut
		}
	}
	return nil
}

// addCell adds a value to the line, padded or cut to the width of column i.
func (t *table) addCell(i int, value []byte, width int) {
	room := t.widths[i]
	if room == 0 {
		return
	}
	if width > room {
		short := cutMiddle(string(value), width, room)
		value, width = []byte(short), runewidth.StringWidth(short)
	}
	before, after := 0, room-width
	if t.columns[i].kind == numberCell {
		before, after = after, before
	}
	t.line = appendSpaces(append(appendSpaces(t.line, before), value...), after+columnGap)
}

func (t *table) endLine(out io.Writer) error {
	for len(t.line) > 0 && t.line[len(t.line)-1] == ' ' {
		t.line = t.line[:len(t.line)-1]
	}
	_, err := out.Write(append(t.line, '\n'))
	t.line = t.line[:0]
	return err
}

// cutMiddle puts an ellipsis in place of what has no room. It keeps more of the end, which
// has the domain of a name, the port of an address and the file of a path.
func cutMiddle(value string, width, room int) string {
	head := runewidth.Truncate(value, room/3, "") + "…"
	return head + runewidth.TruncateLeft(value, width-(room-runewidth.StringWidth(head)), "")
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}
