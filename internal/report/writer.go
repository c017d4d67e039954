package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/text"
)

// measuredRows is how many rows set the widths of a table. A wider value
// further down widens its column from there on.
const measuredRows = 1000

// A Writer writes rows.
type Writer struct {
	out     *bufio.Writer
	format  Format
	columns []column
	line    []byte
	value   []byte
	row     Row // kept here, so that no row is moved to the heap

	widths  []int
	waiting []Row // the rows of a table whose heading is not written yet
	started bool
}

// NewWriter returns a Writer, which must be flushed. CSV and tables have a
// heading even if there are no rows.
func NewWriter(out io.Writer, layout Layout) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), format: layout.format, columns: layout.columns}
	for _, c := range w.columns {
		w.widths = append(w.widths, len(c.name))
	}
	return w
}

// Write adds a row.
func (w *Writer) Write(row Row) error {
	if w.format == Table && !w.started && len(w.waiting) < measuredRows {
		w.render(row)
		w.waiting = append(w.waiting, row)
		return nil
	}
	w.start()
	_, err := w.out.Write(w.render(row))
	return err
}

// Flush writes what is left, and must follow the last row.
func (w *Writer) Flush() error {
	w.start()
	return w.out.Flush()
}

// start writes the heading and the rows that waited for it. The buffer keeps an
// error for the next write.
func (w *Writer) start() {
	if w.started || w.format == JSON {
		return
	}
	w.started, w.line = true, w.line[:0]
	for i, c := range w.columns {
		w.appendCell(i, []byte(c.name))
	}
	_, _ = w.out.Write(append(w.line, '\n'))
	for _, row := range w.waiting {
		_, _ = w.out.Write(w.render(row))
	}
	w.waiting = nil
}

// render returns a row's line, which is valid until the next call.
func (w *Writer) render(row Row) []byte {
	w.row, w.line = row, w.line[:0]
	for i := range w.columns {
		w.value = w.columns[i].value(w.value[:0], &w.row)
		w.appendCell(i, w.value)
	}
	if w.format == JSON {
		w.line = append(w.line, '}')
	}
	w.line = append(w.line, '\n')
	return w.line
}

func (w *Writer) appendCell(i int, value []byte) {
	c := &w.columns[i]
	if c.kind == labels && w.format != JSON {
		value = bytes.ReplaceAll(bytes.TrimSuffix(value, []byte{0}), []byte{0}, []byte{' '})
	}
	switch w.format {
	case JSON:
		w.line = append(w.line, "{,"[min(i, 1)], '"')
		w.line = appendJSON(append(append(w.line, c.name...), `":`...), c.kind, value)
	case CSV:
		if i > 0 {
			w.line = append(w.line, ',')
		}
		w.line = appendCSV(w.line, c.kind, value)
	default:
		w.appendAligned(i, value)
	}
}

func (w *Writer) appendAligned(i int, value []byte) {
	kind := w.columns[i].kind
	switch {
	case len(value) == 0:
		value = append(value, '-')
	case kind >= label:
		value = []byte(text.Printable(string(value)))
	}
	width := utf8.RuneCount(value)
	w.widths[i] = max(w.widths[i], width)
	before, after := 0, w.widths[i]-width
	if kind == number {
		before, after = after, before
	}
	if after += 2; i == len(w.columns)-1 {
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
