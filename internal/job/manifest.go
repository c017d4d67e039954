package job

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/report"
)

// A manifest lists buckets with the files that hold them.
type manifest struct {
	out  *os.File
	rows *report.Writer
	// stale is set while the file still holds an earlier run's rows. They stay
	// if this run's outputs are refused.
	stale bool
	mu    sync.Mutex
}

// openManifest returns nil if there is no path.
func openManifest(path string, ofArrays bool) (*manifest, error) {
	switch path {
	case "":
		return nil, nil
	case Standard:
		return newManifest(os.Stdout, ofArrays), nil
	}
	if err := MakeDirectoryOf(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fsys.Explain("create", path, err)
	}
	m := newManifest(file, ofArrays)
	info, err := file.Stat()
	m.stale = err == nil && info.Mode().IsRegular() && info.Size() > 0
	return m, nil
}

// MakeDirectoryOf is for a manifest or a summary. It often goes into the output
// directory, which may not exist yet.
func MakeDirectoryOf(path string) error {
	return fsys.Explain("create the directory of", path, os.MkdirAll(filepath.Dir(path), 0o777))
}

func newManifest(out *os.File, ofArrays bool) *manifest {
	columns := report.Manifest
	if ofArrays {
		columns = report.ArrayManifest
	}
	return &manifest{out: out, rows: report.NewWriter(out, report.FormatOfFile(out.Name()), columns)}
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
	return fsys.Explain("replace", m.out.Name(), err)
}

func (m *manifest) add(t *task, buckets *index.Collector, out output) error {
	label := ""
	if first := t.inputs[0]; first.path != Standard {
		label = filepath.Base(filepath.Dir(absolute(first.path)))
	}
	for key, session := range buckets.All() {
		if err := m.rows.Write(report.Row{Session: session, File: out.file(key), Number: session.ID, Label: label}); err != nil {
			return fsys.Explain("write", m.out.Name(), err)
		}
	}
	return nil
}

func (m *manifest) close() error {
	switch {
	case m == nil:
		return nil
	case m.stale:
		return m.out.Close()
	}
	return fsys.Explain("write", m.out.Name(), errors.Join(m.rows.Close(), m.out.Close()))
}
