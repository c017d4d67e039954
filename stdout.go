package capsplit

import (
	"io"
	"os"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job"
)

func (o *Options) stdout() io.Writer {
	if o.Stdout == nil {
		return os.Stdout
	}
	return o.Stdout
}

// A stdoutFile is Options.Stdout as a job needs it: a file that it may close.
type stdoutFile struct {
	file *os.File
	// copied gets the result of copying from a pipe to the caller's writer, if that is not a file.
	copied chan error
}

// openStdout gives the job its standard output, if it writes there.
func (r *run) openStdout() (s stdoutFile, err error) {
	if !r.job.UsesStandardOutput() {
		return s, nil
	}
	to := r.options.stdout()
	if hashed, ok := to.(hashingWriter); ok {
		to = hashed.to
	}
	if file, ok := to.(*os.File); ok && r.job.SendsPacketsToStandardOutput() && job.IsTerminal(file) {
		if err := r.job.CheckTerminal("standard output"); err != nil {
			return s, &UsageError{err}
		}
		r.options.Progress = nil // a progress bar would overwrite the text
	}
	s, err = fileFor(r.options.stdout())
	r.job.Output.Stdout = s.file
	return s, fsys.Explain("write", "standard output", err)
}

func fileFor(w io.Writer) (s stdoutFile, err error) {
	if file, ok := w.(*os.File); ok {
		s.file, err = fsys.Duplicate(file)
		return s, err
	}
	from, to, err := os.Pipe()
	if err != nil {
		return s, err
	}
	s = stdoutFile{to, make(chan error, 1)}
	go func() {
		_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{from}, make([]byte, 64<<10))
		from.Close() // so that the job's next write fails
		s.copied <- err
	}()
	return s, nil
}

// close returns the error of a writer that is not a file, once it has been given all.
func (s stdoutFile) close() error {
	if s.file != nil {
		_ = s.file.Close() // the job has closed it already if it cares for the error
	}
	if s.copied == nil {
		return nil
	}
	return fsys.Explain("write", "standard output", <-s.copied)
}

// replaceClosedPipe puts the failure of the caller's writer in place of the closed
// pipe that the job has seen, if it was still writing by then.
func (r *run) replaceClosedPipe(err error) {
	r.faults = slices.DeleteFunc(r.faults, isReaderLeft)
	if s := &r.summary; r.job.SendsPacketsToStandardOutput() {
		s.Written, s.Unconfirmed = 0, s.Written+s.Unconfirmed
	}
	r.fail("", err)
}
