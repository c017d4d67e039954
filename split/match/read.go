package match

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/text"
)

// A LineError says which line of a list could not be understood.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// PassedOver is what a list had besides indicators, blank lines and comments.
type PassedOver struct {
	// Heading is the number of the last line, other than a comment, that was taken for a heading, or 0.
	Heading int
	// Events counts the events that are not about a session.
	Events int
	// Unmatchable counts the indicators that no packet can match, such as hashes of files.
	Unmatchable int
}

// maxPreamble is how many lines of titles or comments before a table are looked at.
const maxPreamble = 16

// A listReader reads one list. Each record may be of another kind, since people
// join lists: see readRecord.
type listReader struct {
	set    *Set
	passed PassedOver
	lines  *lineReader
	// rows reads from lines.
	rows *csv.Reader
	// hasRecords says that some record was understood.
	hasRecords bool
	// titles are the faults of the lines before that record. A heading below them excuses them.
	titles []*LineError
	// comments are the latest since the last record. One may be the heading of the next.
	comments []string
	// table is nil until there has been a heading or a row.
	table *table
	// isHostsFile says that an entry has been seen that only a hosts file has.
	isHostsFile bool
}

// Read adds the indicators of a list in UTF-8, or in UTF-16 with a byte-order mark. It may be compressed.
func (s *Set) Read(list io.Reader) (PassedOver, error) {
	content, err := text.Open(list)
	if err != nil {
		return PassedOver{}, err
	}
	defer content.Close()
	lines := newLineReader(content)
	r := &listReader{set: s, lines: lines, rows: newRowReader(lines)}
	s.reading.List++
	err = r.readAll()
	sortEvents(s.events)
	sortEvents(s.eventsByID)
	return r.passed, err
}

func (r *listReader) readAll() error {
	var fault *LineError
	for fault == nil && r.lines.next() {
		fault = r.readLine()
	}
	switch err := r.lines.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return &LineError{r.lines.number + 1, errors.New("the line is too long; write one indicator or event on each")}
	case err != nil:
		return err
	case len(r.titles) > 0:
		return r.titles[0]
	case fault != nil:
		return fault
	}
	return nil
}

// readLine reads the current line, and any others that its record takes.
func (r *listReader) readLine() *LineError {
	line, number := r.lines.text(), r.lines.number
	if r.takeZeekHeader(line) || r.isFiller(line) {
		return nil
	}
	if r.isComment(line) {
		r.comments = append(r.comments[max(0, len(r.comments)-maxPreamble):], line)
		return nil
	}
	r.set.reading.Line, r.set.reading.Item = int32(number), 0
	err := r.readRecord(line)
	r.comments = r.comments[:0]
	switch {
	case err == nil && len(r.titles) > 0:
		return r.titles[0]
	case err == nil:
		r.hasRecords = true
	case errors.Is(err, errHeading):
	case r.hasRecords || r.table != nil || len(r.titles) == maxPreamble || isJSON(line):
		return &LineError{number, err}
	default:
		r.titles = append(r.titles, &LineError{number, err})
	}
	return nil
}

// readRecord reads the record that begins with a line. A new kind of list is a case here.
func (r *listReader) readRecord(line string) error {
	switch {
	case isJSON(line):
		return r.readJSON(line)
	case r.isRowUnderHeading(line):
		return r.readRow(line)
	}
	if fields := guessZeekEvent(line); fields != nil {
		return r.addSensorEvent(fields)
	}
	if names, err := r.hostsEntry(line); names != nil || err != nil {
		return errors.Join(err, r.addHosts(names))
	}
	return r.readRow(line)
}

// isFiller reports whether a line is blank, or a mark that some program adds to a file.
func (r *listReader) isFiller(line string) bool {
	const dosEndOfFile = "\x1a"
	if r.hasRecords && beginsPlainly(line) {
		return false
	}
	isEmptyRow := strings.Trim(line, ",;|\t\" ") == ""
	isExcelHint := !r.hasRecords && strings.HasPrefix(strings.ToLower(line), "sep=")
	isCodeFence := strings.HasPrefix(line, "```")
	return isEmptyRow || isExcelHint || isCodeFence || line == dosEndOfFile
}

// beginsPlainly reports whether text begins with an ASCII letter or digit. That spares most lines of a long list the slower tests.
func beginsPlainly(text string) bool {
	return text != "" && ('0' <= text[0] && text[0] <= '9' || 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z')
}

func (r *listReader) isComment(line string) bool {
	if line[0] == ';' {
		return !r.beginsWithEmptyCell(line)
	}
	// A spreadsheet may quote a comment.
	return line[0] == '#' || strings.HasPrefix(line, `"#`) || strings.HasPrefix(line, `";`)
}

// beginsWithEmptyCell tells a row or heading that begins with a semicolon from a comment.
func (r *listReader) beginsWithEmptyCell(line string) bool {
	switch t := r.table; {
	case strings.HasPrefix(line, "; "):
		return false
	case t != nil && t.separator == ';':
		return !slices.Equal(t.columns, []int{0}) && strings.Count(line, ";")+1 >= t.width
	}
	return !r.hasRecords && knownHeading(splitPlainly(line, ';'), ';') != nil
}

// addIndicator adds an indicator, or counts it if no packet can match it.
func (r *listReader) addIndicator(text string) error {
	err := r.set.add(text)
	if errors.Is(err, errUnmatchable) {
		r.passed.Unmatchable++
		return nil
	}
	return err
}

// addSensorEvent adds an event, or counts it if it is not about a session.
func (r *listReader) addSensorEvent(fields *eventFields) error {
	err := r.set.addEvent(fields)
	if errors.Is(err, errNoSession) {
		r.passed.Events++
		return nil
	}
	return err
}
