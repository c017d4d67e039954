package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/capsplit/capsplit/internal/fsys"
)

// WriteReport writes a summary, a receipt or the hits to a file. One that exists is
// replaced only by a whole new one.
func (j *Job) WriteReport(path string, write func(io.Writer) error) error {
	target, err := j.openReport(path)
	if err != nil {
		return err
	}
	out := fsys.Adopt(target.File)
	err = errors.Join(write(namedWriter{out, path}), fsys.Explain("write", path, out.Close()))
	if err == nil {
		err = target.Commit()
	}
	if err != nil {
		return errors.Join(err, target.Discard())
	}
	return nil
}

// openReport also makes the directory. A report often goes into the output directory, which may not exist yet.
func (j *Job) openReport(path string) (*fsys.Target, error) {
	if err := j.InputFiles().MakeDirectory(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return fsys.OpenTarget(context.Background(), path, fsys.TargetOptions{Inputs: j.InputFiles()})
}

// protect notes the job's input files, and calls ProtectFiles.
func (r *runner) protect(inputs []*input) error {
	for _, in := range inputs {
		if in.Store() == nil {
			r.InputFiles().Add(in.path, in.info)
			continue
		}
		for _, path := range in.Files() {
			r.InputFiles().AddPath(path)
		}
	}
	for _, path := range r.Limits.Wanted.files() {
		r.InputFiles().AddPath(path)
	}
	return r.ProtectFiles()
}

// ProtectFiles refuses a named output that would destroy one of InputFiles, or any other capture.
func (j *Job) ProtectFiles() error {
	for i, named := range j.namedOutputs() {
		path := named.path
		info, err := os.Stat(path)
		if path == Standard {
			path = "standard output"
			info, err = j.Output.stdout().Stat()
		}
		switch isReport := i > 0 && named.path != Standard; {
		case err != nil:
		case j.InputFiles().Has(info):
			return fmt.Errorf("%s is an input, so it cannot be an output too; choose another name", path)
		case isReport && info.IsDir(): // a report is written last, which is too late to learn of this
			return fsys.Explain("write", path, syscall.EISDIR)
		case isReport && info.Mode().IsRegular() && isBinary(path):
			return fmt.Errorf("%s is a capture, an archive or another binary file, which %s never replaces; choose another name", path, named.flag)
		}
	}
	return nil
}

// isBinary reports whether a file begins with control characters, which no report
// has. Captures of every format do, and so do compressed files and archives.
func isBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // replacing it will say why it cannot be opened
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	return slices.ContainsFunc(start, func(b byte) bool { return b < '\t' || b > '\r' && b < '\x1b' })
}
