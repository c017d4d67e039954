package report

import (
	"io"
	"slices"

	"github.com/mattn/go-runewidth"
)

// A sacrifice is a step towards fitting a table into its terminal. As few are made as must be, in this order.
type sacrifice uint8

const (
	never sacrifice = iota
	cutText
	hideBucket
	hidePackets
	hideDuration
	hideFirst
	hideProtocol
	cutAddresses
	hideBytes
	hideApp
	hideName
	sacrificeLimit
)

// isAmong reports whether s is one of the sacrifices up to some last one.
func (s sacrifice) isAmong(last sacrifice) bool { return s != never && s <= last }

// A fitting says when a column gives way. With the zero fitting, it is always shown whole.
type fitting struct {
	hide, cut sacrifice
	// shortest is the width to which values may be cut.
	shortest int
}

var (
	// textFitting leaves enough of a name to recognise it.
	textFitting = fitting{cut: cutText, shortest: 18}
	// endpointFitting never cuts an IPv4 address.
	endpointFitting = fitting{cut: cutAddresses, shortest: len("255.255.255.255:65535")}
)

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

// fit returns the room for each column. If no sacrifice is enough, the lines will wrap anyway, so it makes none.
func (t *table) fit() []int {
	for last := cutText; t.limit > 0 && last < sacrificeLimit; last++ {
		if widths := t.fitWith(last); widths != nil {
			return widths
		}
	}
	return slices.Clone(t.widest)
}

// fitWith makes the sacrifices up to a last one, but cuts only the widest columns, and
// those as little as it must. It returns nil if the line is still too long.
func (t *table) fitWith(last sacrifice) []int {
	widths := make([]int, len(t.columns))
	for most := t.limit; most > 0; most-- {
		total := -columnGap
		for i := range t.columns {
			fit := t.columns[i].fit
			if fit.hide.isAmong(last) {
				continue
			}
			widths[i] = t.widest[i]
			if fit.cut.isAmong(last) {
				widths[i] = min(widths[i], max(most, fit.shortest))
			}
			total += widths[i] + columnGap
		}
		if total <= t.limit {
			return widths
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
