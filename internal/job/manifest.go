package job

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/report"
)

// A manifest lists buckets with the files that hold them.
type manifest struct {
	out  *os.File
	name string
	rows *report.Writer
	// stale is set while the file still holds an earlier run's rows. They stay
	// if this run's outputs are refused.
	stale bool
	// broken is set once rows have been lost.
	broken bool
	mu     sync.Mutex
}

// wantsManifest reports whether a task's buckets are listed. Arrays always are.
func (j *Job) wantsManifest() bool { return j.Output.Manifest != "" || j.Output.Kind == ToArrays }

// ManifestLayout returns the format and the columns of the job's manifests.
func (j *Job) ManifestLayout() (report.Layout, error) {
	shape := report.Shape{Format: report.FormatOfFile(j.Output.Manifest), Files: true, Arrays: j.Output.Kind == ToArrays, Parts: j.Buckets.cuts()}
	return report.NewLayout(shape, j.Limits.Columns)
}

// openManifest returns nil if the job has none for all its tasks.
func (j *Job) openManifest() (*manifest, error) {
	path := j.Output.Manifest
	layout, err := j.ManifestLayout()
	switch {
	case err != nil:
		return nil, &UsageError{fmt.Errorf("--columns: %w", err)}
	case path == "":
		return nil, nil
	case path == Standard:
		return newManifest(j.Output.stdout(), "standard output", layout), nil
	}
	if err := MakeDirectoryOf(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fsys.Explain("create", path, err)
	}
	m := newManifest(file, path, layout)
	info, err := file.Stat()
	m.stale = err == nil && info.Mode().IsRegular() && info.Size() > 0
	return m, nil
}

// MakeDirectoryOf is for a manifest or a summary. It often goes into the output
// directory, which may not exist yet.
func MakeDirectoryOf(path string) error {
	return fsys.Explain("create the directory of", path, os.MkdirAll(filepath.Dir(path), 0o777))
}

func newManifest(out *os.File, name string, layout report.Layout) *manifest {
	return &manifest{out: out, name: name, rows: report.NewWriter(out, layout)}
}

// begin drops an earlier run's rows, once an output has been opened.
func (m *manifest) begin() error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.stale {
		return nil
	}
	err := m.out.Truncate(0)
	m.stale = err != nil
	return fsys.Explain("replace", m.name, err)
}

// add returns once the rows are in the file.
func (m *manifest) add(rows report.Rows) error {
	var err error
	for row, rowErr := range rows {
		if err = cmp.Or(rowErr, m.rows.Write(row)); err != nil {
			break
		}
	}
	err = cmp.Or(err, m.rows.Flush(), m.checkName())
	m.broken = m.broken || err != nil
	return fsys.Explain("write", m.name, err)
}

// isFile reports whether the manifest is a regular file that the run has opened by its name.
func (m *manifest) isFile() (fs.FileInfo, bool) {
	info, err := m.out.Stat()
	return info, err == nil && info.Mode().IsRegular() && m.name == m.out.Name()
}

func (m *manifest) checkName() error {
	opened, isFile := m.isFile()
	if !isFile {
		return nil
	}
	if named, err := os.Stat(m.name); err != nil || !fsys.SameFile(opened, named) {
		return errors.New("it was removed or replaced during the run; run again with -d")
	}
	return nil
}

// close empties a manifest that lacks rows, lest it pass for a whole one.
func (m *manifest) close() error {
	switch {
	case m == nil:
		return nil
	case m.broken: // which add has reported
		if _, isFile := m.isFile(); isFile {
			_ = m.out.Truncate(0)
		}
		fallthrough
	case m.stale:
		return m.out.Close()
	}
	return fsys.Explain("write", m.name, errors.Join(m.rows.Flush(), m.out.Close()))
}
