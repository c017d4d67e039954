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
)

// A Console is a stream of messages, with a progress bar as its last line.
type Console struct {
	out      *os.File
	mu       sync.Mutex
	progress progress
}

// New returns a console that writes to out.
func New(out *os.File) *Console { return &Console{out: out} }

// Error tells of a failure.
func (c *Console) Error(err error) {
	// Any other line break in a message came from a name, and is shown as an escape.
	if _, pointing := errors.AsType[Pointing](err); pointing {
		c.line("capsplit: " + err.Error())
	} else {
		c.Note(err.Error())
	}
}

// Pointing marks an error that points at a mistake on further lines, and that
// has made its own text safe for a terminal.
type Pointing struct{ Err error }

func (p Pointing) Error() string { return p.Err.Error() }

// Warning tells of a fault that the run got past.
func (c *Console) Warning(message string) { c.Note("warning: " + message) }

// Note tells of something that is not a fault.
func (c *Console) Note(message string) { c.line("capsplit: " + text.Printable(message)) }

func (c *Console) line(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.out, c.progress.erase()+line)
}
