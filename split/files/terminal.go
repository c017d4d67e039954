package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/text"
)

// adopt wraps a single output. What goes to a terminal is escaped, since it would act on
// the control sequences in a payload.
func adopt(file *os.File) fsys.File {
	adopted := fsys.Adopt(file)
	// Fd would make a pipe blocking, so it is called only for a device.
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 || !term.IsTerminal(int(file.Fd())) {
		return adopted
	}
	return terminal{adopted, text.NewEscaper(adopted)}
}

// A terminal is a file that is written through an escaper.
type terminal struct {
	fsys.File
	escaper io.WriteCloser
}

func (t terminal) Write(data []byte) (int, error) { return t.escaper.Write(data) }

func (t terminal) Close() error { return errors.Join(t.escaper.Close(), t.File.Close()) }
