package match

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// separators are those that a row of CSV may have between its cells.
const separators = ",;\t|"

// errHeading is for a line that was no record, but the heading of those below it.
var errHeading = errors.New("the line is a heading")

func newRowReader(lines io.Reader) *csv.Reader {
	rows := csv.NewReader(lines)
	rows.FieldsPerRecord = -1
	return rows
}

// isRowUnderHeading reports whether a line continues a table that has a heading.
func (r *listReader) isRowUnderHeading(line string) bool {
	t := r.table
	if t == nil || t.headings == nil || t.width < 2 {
		return false
	}
	if t.isLog && t.separator == '\t' { // grep may have joined the lines of several logs
		return strings.Count(line, "\t")+1 == t.width || guessZeekEvent(line) == nil && strings.Contains(line, "\t")
	}
	return strings.IndexByte(line, t.separator) >= 0 || t.separator == '\t' && r.lines.indent > 0
}

// readRow reads an indicator that is a whole line, a row of a table, or a heading.
func (r *listReader) readRow(line string) error {
	t, separator := r.table, firstSeparator(line)
	switch {
	case r.isRowUnderHeading(line):
		separator = t.separator
	case separator == 0:
		return r.readCell(withoutComment(unquote(line)))
	case t != nil && (t.headings != nil || t.separator != separator):
		t = nil // the row is of another list
	}
	cells, err := r.readCells(line, separator, t != nil && t.isUnquoted)
	if err != nil {
		return err
	}
	if separator == '\t' {
		cells = slices.Insert(cells, 0, make([]string, r.lines.indent)...)
	}
	if commented := r.commentedHeading(separator, len(cells)); commented != nil {
		t, r.titles = commented, nil
	}
	// A heading repeats, or another follows, where people have joined files.
	if t == nil || t.mayEndAt(cells) {
		if headed := knownHeading(cells, separator); headed != nil {
			r.table, r.titles, r.passed.Heading = headed, nil, r.lines.number
			return errHeading
		}
	}
	if t == nil {
		t = &table{separator: separator, width: len(cells), typeColumn: -1}
	}
	if err = r.addRow(t, cells); err == nil {
		r.table = t
	} else if r.takeUnknownHeading(cells, separator) {
		return errHeading
	}
	return err
}

// readCell reads a line that has one cell.
func (r *listReader) readCell(cell string) error {
	err := r.addIndicator(cell)
	switch {
	case err == nil || r.hasRecords:
	case roleOf(cell) >= hashes && isHeading(cell, false):
		r.titles, r.passed.Heading = nil, r.lines.number
		return errHeading
	case len(r.titles) == 0 && r.passed.Heading == 0 && isHeading(cell, false):
		r.passed.Heading = r.lines.number
		return errHeading
	}
	return err
}

// takeUnknownHeading begins a table if a row before the first record looks like a heading in other words.
func (r *listReader) takeUnknownHeading(cells []string, separator byte) bool {
	first := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
	if r.hasRecords || first < 0 || !isHeading(cells[first], true) || slices.ContainsFunc(cells, isIndicator) {
		return false
	}
	// Such a row above may have been a title.
	if t := r.table; t != nil && (t.isLog || t.columns != nil || !isHeading(cells[len(cells)-1], true)) {
		return false
	}
	r.table, r.titles, r.passed.Heading = newTable(cells, separator), nil, r.lines.number
	return true
}

// commentedHeading returns the table that one of the latest comments heads, if one fits a row.
func (r *listReader) commentedHeading(separator byte, width int) *table {
	for _, comment := range slices.Backward(r.comments) {
		cells := splitPlainly(strings.TrimLeft(strings.TrimPrefix(comment, `"`), "# "), separator)
		if len(cells) != width {
			cells = splitPlainly(strings.TrimLeft(comment, "; "), separator)
		}
		if len(cells) == width {
			if t := knownHeading(cells, separator); t != nil {
				return t
			}
		}
	}
	return nil
}

// readCells reads the row that begins with a line. A quoted cell may continue it on further lines.
func (r *listReader) readCells(line string, separator byte, isUnquoted bool) ([]string, error) {
	if isUnquoted || !strings.Contains(line, `"`) {
		return splitPlainly(line, separator), nil
	}
	firstLine := r.lines.number
	r.rows.Comma, r.rows.TrimLeadingSpace = rune(separator), separator != '\t'
	cells, err := r.rows.Read()
	// A stray quote does no harm unless it makes a cell of the lines below.
	switch {
	case err != nil && r.lines.number > firstLine:
		return nil, errors.New("a quote is not closed, so a cell takes in the lines below it; close it or remove it")
	case err != nil:
		return splitPlainly(line, separator), nil
	}
	return tidy(cells), nil
}

func splitPlainly(line string, separator byte) []string {
	return tidy(strings.Split(line, string(separator)))
}

func tidy(cells []string) []string {
	for i, cell := range cells {
		cells[i] = trim(unquote(trim(cell)))
	}
	return cells
}

// firstSeparator returns the separator that ends a row's first cell, or 0.
func firstSeparator(line string) byte {
	start := 0
	if line[0] == '"' {
		start = 1 + strings.IndexByte(line[1:], '"')
	}
	at := strings.IndexAny(line[start:], separators)
	if at < 0 {
		return 0
	}
	return line[start+at]
}

// unquote returns what is between quotes of any style, if a cell begins with one.
func unquote(cell string) string {
	if beginsPlainly(cell) {
		return cell
	}
	inside := strings.TrimLeft(cell, `"'“‘„`)
	if len(inside) == len(cell) {
		return cell
	}
	if end := strings.IndexAny(inside, `"'”’“`); end >= 0 {
		return inside[:end]
	}
	return inside
}

func withoutComment(cell string) string {
	cell, _, _ = strings.Cut(cell, " #")
	cell, _, _ = strings.Cut(cell, " ;")
	return trim(cell)
}

// isHeading recognises the name of a column, as opposed to a mistyped indicator or a sentence.
func isHeading(cell string, hasMoreCells bool) bool {
	const maxWords, maxLength = 3, 30
	if cell == "" || cell[0] <= '9' || strings.ContainsAny(cell, ":?!\x00") {
		return false
	}
	isShort := len(cell) <= maxLength && len(strings.Fields(cell)) <= maxWords
	return hasMoreCells || isShort && !strings.Contains(cell, ".")
}
