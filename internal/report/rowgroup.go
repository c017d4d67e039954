package report

import (
	"bytes"
	"strings"
	"sync"

	"github.com/mattn/go-runewidth"

	"github.com/capsplit/capsplit/internal/text"
)

// A rowGroup is some consecutive rows and their text. Groups are formatted in parallel.
type rowGroup struct {
	rows       []Row
	formatting sync.WaitGroup
	// text has whole lines. For a table, it has the cells without padding, since the
	// widths of its columns depend on the groups before.
	text   []byte
	cells  []tableCell
	quoter *quoter
}

// A tableCell is the size in bytes and the width in a terminal of a table's value.
type tableCell struct{ size, width int }

func newRowGroup() *rowGroup { return &rowGroup{quoter: newQuoter()} }

// format makes the text of the rows.
func (g *rowGroup) format(layout Layout) {
	g.text, g.cells = g.text[:0], g.cells[:0]
	var value []byte
	for row := range g.rows {
		for i := range layout.columns {
			c := &layout.columns[i]
			if layout.format == CSV && i > 0 && !c.kind.needsGuard() { // most cells, which need no copy
				g.text = c.value(append(g.text, ','), &g.rows[row])
				continue
			}
			value = c.value(value[:0], &g.rows[row])
			switch layout.format {
			case JSON:
				g.addJSON(i == 0, c, value)
			case CSV:
				g.addCSV(i == 0, c, value)
			default:
				g.addToTable(c, value)
			}
		}
		if layout.format == JSON {
			g.text = append(g.text, '}')
		}
		if layout.format != Table {
			g.text = append(g.text, '\n')
		}
	}
}

// textOf returns a value as one text, with spaces between the items of a list.
func (c *column) textOf(value []byte) string {
	if c.kind == listCell {
		return strings.ReplaceAll(strings.TrimSuffix(string(value), "\x00"), "\x00", " ")
	}
	return string(value)
}

func (g *rowGroup) addToTable(c *column, value []byte) {
	if len(value) == 0 {
		value = append(value, '-')
	}
	width := len(value)
	if c.kind.needsGuard() {
		printable := text.Printable(c.textOf(value))
		value, width = append(value[:0], printable...), runewidth.StringWidth(printable)
	}
	g.text = append(g.text, value...)
	g.cells = append(g.cells, tableCell{len(value), width})
}

func (g *rowGroup) addCSV(isFirst bool, c *column, value []byte) {
	if !isFirst {
		g.text = append(g.text, ',')
	}
	if c.kind.needsGuard() {
		g.text = g.quoter.appendCSV(g.text, c.kind, c.textOf(value))
	} else {
		g.text = append(g.text, value...)
	}
}

func (g *rowGroup) addJSON(isFirst bool, c *column, value []byte) {
	separator := byte(',')
	if isFirst {
		separator = '{'
	}
	dst := g.text
	dst = append(dst, separator, '"')
	dst = append(append(dst, c.name...), `":`...)
	switch {
	case c.kind == listCell:
		dst = append(dst, '[')
		for item := range strings.FieldsFuncSeq(string(value), func(r rune) bool { return r == 0 }) {
			dst = append(g.quoter.appendJSON(dst, item), ',')
		}
		dst = append(bytes.TrimSuffix(dst, []byte{','}), ']')
	case c.kind.needsGuard():
		dst = g.quoter.appendJSON(dst, string(value))
	case len(value) == 0:
		dst = append(dst, "null"...)
	case c.kind == numberCell:
		dst = append(dst, value...)
	default:
		dst = append(append(append(dst, '"'), value...), '"')
	}
	g.text = dst
}
