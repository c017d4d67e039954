package report

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/text"
)

// A rowGroup is some rows, and the text that fill makes of them on any goroutine.
type rowGroup struct {
	rows    []Row
	filling sync.WaitGroup
	// text is whole lines. For a table, it is the cells end to end, since their
	// places depend on the groups before.
	text  []byte
	cells []cell
}

// A cell is the size in bytes and the width in characters of a table's value.
type cell struct{ size, width int }

func (g *rowGroup) fill(layout Layout) {
	g.text, g.cells = g.text[:0], g.cells[:0]
	var value []byte
	for row := range g.rows {
		for i := range layout.columns {
			c := &layout.columns[i]
			value = c.value(value[:0], &g.rows[row])
			g.addCell(layout.format, i, c, value)
		}
		if layout.format == JSON {
			g.text = append(g.text, '}')
		}
		if layout.format != Table {
			g.text = append(g.text, '\n')
		}
	}
}

func (g *rowGroup) addCell(format Format, i int, c *column, value []byte) {
	if c.kind == labels && format != JSON {
		value = bytes.ReplaceAll(bytes.TrimSuffix(value, []byte{0}), []byte{0}, []byte{' '})
	}
	switch format {
	case JSON:
		g.text = append(g.text, "{,"[min(i, 1)], '"')
		g.text = appendJSON(append(append(g.text, c.name...), `":`...), c.kind, value)
	case CSV:
		g.text = appendCSVCell(g.text, i, c.kind, value)
	default:
		if len(value) == 0 {
			value = append(value, '-')
		} else if c.kind >= label {
			value = []byte(text.Printable(string(value)))
		}
		g.text, g.cells = append(g.text, value...), append(g.cells, cell{len(value), utf8.RuneCount(value)})
	}
}

func appendCSVCell(dst []byte, i int, k kind, value []byte) []byte {
	if i > 0 {
		dst = append(dst, ',')
	}
	return appendCSV(dst, k, value)
}

// appendCSV keeps a spreadsheet from taking the user's text for a formula. A
// path is guarded in a way that still names the same file.
func appendCSV(dst []byte, k kind, value []byte) []byte {
	if k < label {
		return append(dst, value...)
	}
	field := text.Printable(string(value))
	if strings.IndexAny(strings.TrimSpace(field), "=+-@") == 0 {
		if k == path {
			field = "./" + field
		} else {
			field = "'" + field
		}
	}
	if strings.ContainsAny(field, `",;`) {
		field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
	}
	return append(dst, field...)
}

func appendJSON(dst []byte, k kind, value []byte) []byte {
	switch {
	case k == labels:
		dst = append(dst, '[')
		for text := range strings.FieldsFuncSeq(string(value), func(r rune) bool { return r == 0 }) {
			dst = append(appendJSONString(dst, text), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte{','}), ']')
	case k >= label:
		return appendJSONString(dst, string(value))
	case len(value) == 0:
		return append(dst, "null"...)
	case k == number:
		return append(dst, value...)
	}
	return append(append(append(dst, '"'), value...), '"')
}

// appendJSONString escapes more than encoding/json does: JSON is shown in
// terminals too, which act on more than the ASCII controls.
func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case unicode.IsPrint(r):
			dst = utf8.AppendRune(dst, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
	}
	return append(dst, '"')
}
