package match

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/capsplit/capsplit/internal/text"
)

// maxLineBytes bounds the memory of one line.
const maxLineBytes = 64 << 20

// A LineError says which line of a list could not be understood.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// PassedOver is what a list had besides indicators, blank lines and comments.
type PassedOver struct {
	// Heading is the number of the line that was taken for a heading, or 0.
	Heading int
	// Events counts the events that are not about a session.
	Events int
}

// A listReader reads one list. Each record may be of another kind, since people
// join lists: see readRecord.
type listReader struct {
	set    *Set
	passed PassedOver
	lines  *lineReader
	// rows reads from lines.
	rows *csv.Reader
	// records counts those that have begun.
	records int
	// zeekColumns are the latest names that a Zeek log gave for its columns.
	zeekColumns []string
}

// Read adds the indicators of a list in UTF-8, or in UTF-16 with a byte-order mark.
func (s *Set) Read(list io.Reader) (PassedOver, error) {
	lines := newLineReader(text.NewReader(list))
	r := &listReader{set: s, lines: lines, rows: newRowReader(lines)}
	s.reading.List++
	for lines.next() {
		firstLine := lines.number
		s.reading.Line = int32(firstLine)
		s.reading.Item = 0
		err := r.readRecord(lines.text())
		if err != nil && lines.scanner.Err() == nil {
			return r.passed, &LineError{firstLine, err}
		}
	}
	err := lines.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = &LineError{lines.number + 1, errors.New("the line is too long; write one indicator or event on each")}
	}
	return r.passed, err
}

// readRecord reads the record that begins with a line. A new kind of list is a case here.
func (r *listReader) readRecord(line string) error {
	if r.takeZeekHeader(line) || r.isFiller(line) {
		return nil
	}
	r.records++
	if isJSON(line) {
		return r.readJSON(line)
	}
	if fields := r.zeekEvent(line); fields != nil {
		return r.addSensorEvent(fields)
	}
	return r.readRow(line)
}

// isFiller reports whether a line is blank, a comment, or a mark that some program adds to a file.
func (r *listReader) isFiller(line string) bool {
	const dosEndOfFile = "\x1a"
	isEmptyRow := strings.Trim(line, ",;\t\" ") == ""
	isExcelHint := r.records == 0 && strings.HasPrefix(line, "sep=")
	return isEmptyRow || isExcelHint || line[0] == '#' || line == dosEndOfFile
}

// addSensorEvent adds an event of Suricata or Zeek, or counts it if it is not about a session.
func (r *listReader) addSensorEvent(fields *eventFields) error {
	err := r.set.addEvent(fields)
	if errors.Is(err, errNoSession) {
		r.passed.Events++
		return nil
	}
	return err
}

// A lineReader steps through the lines of a list. It is also an io.Reader that begins
// at the current line and gives at most one line for each call, so that a CSV or
// JSON decoder takes only the lines of one record.
type lineReader struct {
	scanner *bufio.Scanner
	// number is that of the current line, from 1.
	number int
	// line is the current line, trimmed and with a line feed. unread is the part of it
	// that Read has not given.
	line, unread []byte
}

func newLineReader(list io.Reader) *lineReader {
	scanner := bufio.NewScanner(list)
	scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	return &lineReader{scanner: scanner}
}

// next moves to the next line, and reports whether there is one.
func (l *lineReader) next() bool {
	if !l.scanner.Scan() {
		return false
	}
	l.number++
	l.line = append(append(l.line[:0], bytes.TrimFunc(l.scanner.Bytes(), text.IsBlank)...), '\n')
	l.unread = l.line
	return true
}

// text returns the current line without its line feed.
func (l *lineReader) text() string { return string(l.line[:len(l.line)-1]) }

func (l *lineReader) Read(p []byte) (int, error) {
	if len(l.unread) == 0 && !l.next() {
		return 0, io.EOF
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}
