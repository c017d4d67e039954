package match

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

// separators are those that a row of CSV may have between its cells.
const separators = ",;\t|"

func newRowReader(lines io.Reader) *csv.Reader {
	rows := csv.NewReader(lines)
	rows.FieldsPerRecord = -1
	rows.ReuseRecord = true
	return rows
}

// readRow adds the indicator that is a whole line, or the first cell of a row of CSV.
func (r *listReader) readRow(line string) error {
	cell, hasMoreCells, err := r.firstCell(line)
	if err != nil {
		return err
	}
	cell = trim(unquote(cell))
	err = r.set.add(indicatorIn(cell))
	if err != nil && r.records == 1 && isHeading(cell, hasMoreCells) {
		r.passed.Heading = r.lines.number
		return nil
	}
	return err
}

// firstCell reads the row that begins with a line. A quoted cell may continue it on further lines.
func (r *listReader) firstCell(line string) (cell string, hasMoreCells bool, err error) {
	at := firstSeparator(line)
	if at < 0 {
		return line, false, nil
	}
	if !strings.Contains(line, `"`) {
		return line[:at], true, nil
	}
	firstLine := r.lines.number
	r.rows.Comma = rune(line[at])
	cells, err := r.rows.Read()
	// A stray quote does no harm unless it makes a cell of the lines below.
	switch {
	case err != nil && r.lines.number > firstLine:
		return "", false, errors.New("a quote is not closed, so a cell takes in the lines below it; close it or remove it")
	case len(cells) == 0:
		return line[:at], true, nil
	}
	return cells[0], true, nil
}

// firstSeparator returns the index of the separator that ends a row's first cell, or -1.
func firstSeparator(line string) int {
	start := 0
	if line[0] == '"' {
		start = 1 + strings.IndexByte(line[1:], '"')
	}
	at := strings.IndexAny(line[start:], separators)
	if at < 0 {
		return -1
	}
	return start + at
}

// unquote returns what is between quotes of any style, if a cell begins with one.
func unquote(cell string) string {
	inside := strings.TrimLeft(cell, `"'“‘`)
	if len(inside) == len(cell) {
		return cell
	}
	if end := strings.IndexAny(inside, `"'”’`); end >= 0 {
		return inside[:end]
	}
	return inside
}

// indicatorIn drops a comment from a cell, and the address from an entry of a hosts
// file, which is the form of many block lists.
func indicatorIn(cell string) string {
	if !strings.Contains(cell, " ") {
		return cell
	}
	cell, _, _ = strings.Cut(cell, " #")
	words := strings.Fields(cell)
	if len(words) == 2 && (words[0] == "0.0.0.0" || words[0] == "127.0.0.1") {
		cell = words[1]
	}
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
