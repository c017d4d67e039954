package match

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine bounds a line, and a JSON value that takes several.
const maxLine = 64 << 20

// A LineError says which line of a list means nothing.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// PassedOver is what a list had besides indicators, blank lines and comments.
type PassedOver struct {
	// Heading is the line that was taken for one, or 0.
	Heading int
	// Events counts those that are not about a session.
	Events int
}

// A reader is the state of reading one list.
type reader struct {
	*Set
	PassedOver
	lines  *bufio.Scanner
	number int
	// begun says that there has been a line with content.
	begun bool
	// columns are those of a Zeek log.
	columns []string
}

// Read adds the indicators of a list in UTF-8, or in UTF-16 with a byte-order mark.
func (s *Set) Read(list io.Reader) (PassedOver, error) {
	r := &reader{Set: s, lines: bufio.NewScanner(transform.NewReader(list, unicode.BOMOverride(transform.Nop)))}
	r.lines.Buffer(make([]byte, 64<<10), maxLine)
	r.lines.Split(scanLines)
	s.reading.List++
	for line, more := r.next(); more; line, more = r.next() {
		number := r.number
		s.reading.Line, s.reading.Item = int32(number), 0
		if err := r.readLine(line); err != nil && r.lines.Err() == nil {
			return r.PassedOver, &LineError{number, err}
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return r.PassedOver, &LineError{r.number + 1, errors.New("the line is too long; write one indicator or event on each")}
	}
	return r.PassedOver, r.lines.Err()
}

func (r *reader) next() (line string, more bool) {
	more = r.lines.Scan()
	if more {
		r.number++
	}
	return r.lines.Text(), more
}

// scanLines is bufio.ScanLines that also takes a lone CR for the end of a line.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, c := range data {
		switch {
		case c > '\r':
		case c == '\r' && i+1 == len(data) && !atEOF:
			return 0, nil, nil
		case bytes.HasPrefix(data[i:], []byte("\r\n")):
			return i + 2, data[:i], nil
		case c == '\r', c == '\n':
			return i + 1, data[:i], nil
		}
	}
	return bufio.ScanLines(data, atEOF)
}

func (r *reader) readLine(raw string) error {
	const endOfFile = "\x1a" // which some Windows programs still write
	line := trim(raw)
	if fields, found := strings.CutPrefix(line, "#fields\t"); found {
		r.columns = strings.Split(fields, "\t")
	}
	if strings.Trim(line, ",;\t\" ") == "" || line[0] == '#' || line == endOfFile || !r.begun && strings.HasPrefix(line, "sep=") {
		return nil
	}
	first := !r.begun
	r.begun = true
	if isJSON(line) {
		return r.readJSON(line)
	}
	if strings.Contains(line, "\t") {
		if handled, err := r.readZeek(strings.Split(line, "\t")); handled {
			return err
		}
	}
	cell, hasMore := r.firstCell(line)
	err := r.readCell(cell)
	if err != nil && first && isHeading(cell, hasMore) {
		r.Heading = r.number
		return nil
	}
	return err
}

func (r *reader) readZeek(cells []string) (handled bool, err error) {
	if slices.Contains(cells, "id.orig_h") { // the heading of zeek-cut -m
		r.columns = cells
		return true, nil
	}
	columns := r.columns
	// Other tables have #fields too, such as Zeek's own lists of indicators.
	if len(columns) != len(cells) || !slices.Contains(columns, "id.orig_h") && !slices.Contains(columns, "community_id") {
		columns = guessZeekColumns(cells)
		if columns == nil {
			return false, nil
		}
	}
	return true, r.count(r.addEvent(zeekLine(columns, cells)))
}

func (r *reader) count(err error) error {
	if errors.Is(err, errNoSession) {
		r.Events++
		return nil
	}
	return err
}

// firstCell reads a line of CSV with any usual separator, and the lines that its quoted cells run on to.
func (r *reader) firstCell(line string) (cell string, hasMore bool) {
	const separators = ",;\t|"
	cell, rest := line, ""
	if open := strings.IndexFunc(line, func(c rune) bool { return !strings.ContainsRune(`"'“‘`, c) }); open > 0 {
		cell = line[open:]
		if end := strings.IndexAny(cell, `"'”’`); end >= 0 {
			cell, rest = cell[:end], cell[end+1:]
		}
	} else if end := strings.IndexAny(line, separators); end >= 0 {
		cell, rest = line[:end], line[end:]
	}
	for open := endsInQuotes(rest, false); open; {
		next, more := r.next()
		open = more && endsInQuotes(next, true)
	}
	return trim(cell), strings.ContainsAny(rest, separators)
}

// endsInQuotes reports whether a quoted cell is open after some CSV.
func endsInQuotes(text string, open bool) bool {
	for i := range len(text) {
		if text[i] == '"' && (open || i > 0 && strings.IndexByte(",;\t\"", text[i-1]) >= 0) {
			open = !open
		}
	}
	return open
}

func (r *reader) readCell(cell string) error {
	if strings.IndexByte(cell, ' ') < 0 {
		return r.add(cell)
	}
	cell, _, _ = strings.Cut(cell, " #")
	// Block lists come in the form of a hosts file.
	if words := strings.Fields(cell); len(words) == 2 && (words[0] == "0.0.0.0" || words[0] == "127.0.0.1") {
		cell = words[1]
	}
	return r.add(trim(cell))
}

// isHeading recognises the name of a column, as opposed to a mistyped indicator or a sentence.
func isHeading(cell string, hasMore bool) bool {
	const maxWords, maxLength = 3, 30
	if cell == "" || cell[0] <= '9' || strings.ContainsAny(cell, ":?!\x00") {
		return false
	}
	return hasMore || len(cell) <= maxLength && len(strings.Fields(cell)) <= maxWords && !strings.Contains(cell, ".")
}

func isJSON(line string) bool {
	rest := strings.TrimLeft(line[1:], " ")
	return line[0] == '{' || line[0] == '[' && (rest == "" || strings.IndexByte(`{"]`, rest[0]) >= 0)
}

// readJSON reads an event or an array, which may run on to further lines, as jq prints them.
func (r *reader) readJSON(line string) error {
	value := []byte(line)
	for depth := nesting(line); depth > 0 && len(value) < maxLine; depth += nesting(line) {
		var more bool
		line, more = r.next()
		if !more {
			break
		}
		value = append(append(value, '\n'), line...)
	}
	if value[0] == '{' {
		return r.readObject(value)
	}
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err != nil {
		return fmt.Errorf("the JSON is wrong: %w", err)
	}
	for i, item := range items {
		r.reading.Item++
		var text string
		err := json.Unmarshal(item, &text)
		if err == nil {
			err = r.add(trim(text))
		} else {
			err = r.readObject(item)
		}
		if err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (r *reader) readObject(object []byte) error {
	var e jsonEvent
	if err := json.Unmarshal(object, &e); err != nil {
		return fmt.Errorf("the JSON is wrong: %w", err)
	}
	err := r.addEvent(e.line())
	if isFromASensor := e.EventType != "" || e.Time != ""; isFromASensor {
		return r.count(err)
	}
	return err
}

// nesting returns how many more brackets a line of JSON opens than it closes.
func nesting(line string) (depth int) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']':
			depth--
		}
	}
	if inString { // no string spans lines, so this one is cut
		return 0
	}
	return depth
}
