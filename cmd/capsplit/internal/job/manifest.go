package job

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/report"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/fsys"
)

// A manifest lists buckets with the files that hold them.
type manifest struct {
	out  *os.File
	rows *report.Writer
}

// openManifest returns nil if there is no path.
func openManifest(path string, ofArrays bool) (*manifest, error) {
	switch path {
	case "":
		return nil, nil
	case Standard:
		return newManifest(os.Stdout, ofArrays), nil
	}
	// It often goes into the output directory, which may not exist yet.
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, fsys.Explain("create the directory of", path, err)
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fsys.Explain("create", path, err)
	}
	return newManifest(file, ofArrays), nil
}

func newManifest(out *os.File, ofArrays bool) *manifest {
	columns := report.Manifest
	if ofArrays {
		columns = report.ArrayManifest
	}
	return &manifest{out, report.NewWriter(out, report.FormatOfFile(out.Name()), columns)}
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
	if m == nil {
		return nil
	}
	return fsys.Explain("write", m.out.Name(), errors.Join(m.rows.Close(), m.out.Close()))
}
