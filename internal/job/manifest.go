package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/report"
)

// A manifest lists buckets with the files that hold them.
type manifest struct {
	file *os.File
	out  fsys.File
	name string
	rows *report.Writer
	// target is nil for standard output, and for an array's own manifest.
	target *fsys.Target
	// begun is set once an output has been opened.
	begun atomic.Bool
	// broken is set once rows have been lost.
	broken bool
}

// wantsManifest reports whether a task's buckets are listed. Arrays always are.
func (j *Job) wantsManifest() bool { return j.Output.Manifest != "" || j.Output.Kind == ToArrays }

// ManifestLayout returns the format and the columns of the job's manifests.
func (j *Job) ManifestLayout() (report.Layout, error) {
	shape := report.Shape{Format: report.FormatOfFile(j.Output.Manifest), Files: true, Arrays: j.Output.Kind == ToArrays, Parts: j.ListShape().Parts}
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
	target, err := j.openReport(path)
	if err != nil {
		return nil, err
	}
	m := newManifest(target.File, path, layout)
	m.target = target
	return m, nil
}

func newManifest(file *os.File, name string, layout report.Layout) *manifest {
	out := fsys.Adopt(file)
	return &manifest{file: file, out: out, name: name, rows: report.NewWriter(out, layout)}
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

func (m *manifest) checkName() error {
	if m.target == nil || m.target.IsStream {
		return nil
	}
	opened, _ := m.file.Stat()
	if named, err := os.Stat(m.file.Name()); err != nil || !fsys.SameFile(opened, named) {
		return errors.New("it was removed or replaced during the run; run again with -d")
	}
	return nil
}

// close replaces an earlier manifest only if some output has taken the place of
// those that it lists. One that lacks rows is removed, lest it pass for a whole one.
func (m *manifest) close(replace bool) (err error) {
	if m == nil {
		return nil
	}
	if !m.broken { // which add has reported
		err = m.rows.Flush()
	}
	displaced := m.checkName() != nil
	err = fsys.Explain("write", m.name, errors.Join(err, m.out.Close()))
	switch {
	case m.target == nil || displaced && !m.target.Replaces():
		return err
	case err != nil || m.broken || !m.begun.Load():
		return errors.Join(err, m.target.Discard())
	case replace:
		if err = m.target.Commit(); err == nil {
			return nil
		}
	}
	return errors.Join(err, m.target.Undo())
}
