package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/text"
)

// A quoter writes users' text as CSV and JSON. The standard library does the quoting.
// A quoter adds the guards that keep a terminal or a spreadsheet from acting on the text.
type quoter struct {
	// Both encoders write to encoded.
	encoded bytes.Buffer
	csv     *csv.Writer
	json    *json.Encoder
}

func newQuoter() *quoter {
	q := new(quoter)
	q.csv = csv.NewWriter(&q.encoded)
	q.json = json.NewEncoder(&q.encoded)
	q.json.SetEscapeHTML(false)
	return q
}

// takeLine returns what an encoder has written, without the line feed at its end.
// The result is valid until the next write.
func (q *quoter) takeLine() []byte {
	line := q.encoded.Next(q.encoded.Len())
	return line[:len(line)-1]
}

// appendCSV appends a cell that a spreadsheet does not take for a formula. A path is
// guarded in a way that still names the same file.
func (q *quoter) appendCSV(dst []byte, kind cellKind, value string) []byte {
	cell := text.Printable(value)
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		if kind == pathCell {
			cell = "./" + cell
		} else {
			cell = "'" + cell
		}
	}
	switch {
	case strings.Contains(cell, ";"): // many spreadsheets split cells there, so it needs quotes too
		q.csv.Comma = ';'
	case strings.ContainsAny(cell, `,"`):
		q.csv.Comma = ','
	default:
		return append(dst, cell...)
	}
	_ = q.csv.Write([]string{cell}) // a buffer takes every write
	q.csv.Flush()
	return append(dst, q.takeLine()...)
}

// appendJSON appends a string with every unprintable character as \uXXXX. JSON is shown
// in terminals too, which act on more characters than encoding/json escapes.
func (q *quoter) appendJSON(dst []byte, value string) []byte {
	if !utf8.ValidString(value) {
		value = string([]rune(value)) // which has U+FFFD for each invalid byte
	}
	dst = append(dst, '"')
	for {
		end := strings.IndexFunc(value, func(r rune) bool { return !unicode.IsPrint(r) })
		if end < 0 {
			return append(q.appendPrintableJSON(dst, value), '"')
		}
		dst = q.appendPrintableJSON(dst, value[:end])
		r, size := utf8.DecodeRuneInString(value[end:])
		for _, unit := range utf16.AppendRune(nil, r) {
			dst = fmt.Appendf(dst, `\u%04x`, unit)
		}
		value = value[end+size:]
	}
}

// appendPrintableJSON appends a part of a JSON string, without quotes around it.
func (q *quoter) appendPrintableJSON(dst []byte, part string) []byte {
	if !strings.Contains(part, `"`) && !strings.Contains(part, `\`) {
		return append(dst, part...)
	}
	_ = q.json.Encode(part) // a string always encodes
	quoted := q.takeLine()
	return append(dst, quoted[1:len(quoted)-1]...)
}
