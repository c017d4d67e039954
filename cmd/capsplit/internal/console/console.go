// Package console writes what the user reads on standard error: messages, the
// progress bar and the closing summary. Text from captures and file names is
// made harmless here, in one place. A Console may be used from any goroutine.
package console

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/split/filter/expr"
)

// A Console is a stream of messages, with a progress bar as its last line.
type Console struct {
	out      *os.File
	mu       sync.Mutex
	progress progress
}

// New returns a console that writes to out.
func New(out *os.File) *Console { return &Console{out: out} }

// Error shows a failure.
func (c *Console) Error(err error) {
	// A filter's error points at the mistake on further lines. Any other line
	// break came from a name, and is shown as an escape.
	if _, isSyntaxError := errors.AsType[*expr.SyntaxError](err); isSyntaxError {
		c.line("capsplit: " + err.Error())
	} else {
		c.Note(err.Error())
	}
}

// Note shows a message.
func (c *Console) Note(message string) { c.line("capsplit: " + text.Printable(message)) }

// line writes a line in place of the progress bar, which is drawn again below it.
func (c *Console) line(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.out, c.progress.erase()+line)
}
