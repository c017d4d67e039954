package match

import (
	"bufio"
	"bytes"
	"io"

	"github.com/capsplit/capsplit/internal/text"
)

// maxLineBytes bounds the memory of one line.
const maxLineBytes = 64 << 20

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
	// indent counts the tabs that were trimmed from its start, which may stand for empty cells.
	indent int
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
	l.indent = len(l.scanner.Bytes()) - len(bytes.TrimLeft(l.scanner.Bytes(), "\t"))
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
