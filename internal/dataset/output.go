package dataset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
)

// The files of a dataset. The description is renamed last, so a dataset that has one is whole.
const (
	xFile = iota
	yFile
	lengthsFile
	rowsFile
	descriptionFile
)

// Paths returns the files of the dataset in a directory.
func Paths(dir string) (paths [descriptionFile + 1]string) {
	for i, name := range [...]string{"x.npy", "y.npy", "lengths.npy", "rows.csv", "dataset.json"} {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// A Destination is where a dataset goes.
type Destination struct {
	Dir string
	// Replace allows it to take the place of an earlier one, which stays until the new one is whole.
	Replace bool
	Inputs  *fsys.Inputs
}

// A partFile is a file that is being written under a temporary name.
type partFile interface {
	ArrayFile
	Truncate(size int64) error
	Close() error
}

// wrapPart is a variable so that tests can inject faults.
var wrapPart = func(file *os.File) partFile { return explainedFile{file} }

// An explainedFile is a file whose errors say what failed and what to do.
type explainedFile struct{ file *os.File }

func (e explainedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := e.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, fsys.Explain("read", e.file.Name(), err)
}

func (e explainedFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := e.file.WriteAt(p, offset)
	return n, fsys.Explain("write", e.file.Name(), err)
}

func (e explainedFile) Write(p []byte) (int, error) {
	n, err := e.file.Write(p)
	return n, fsys.Explain("write", e.file.Name(), err)
}

func (e explainedFile) Truncate(size int64) error {
	return fsys.Explain("write", e.file.Name(), e.file.Truncate(size))
}

func (e explainedFile) Close() error {
	return fsys.Explain("finish writing", e.file.Name(), e.file.Close())
}

// An output is a dataset's files while they are written.
type output struct {
	Destination
	paths   [descriptionFile + 1]string
	readers fsys.Readers
	// description holds the lock that keeps other runs away from all the files.
	description *fsys.StagedFile
	// parts has nil for each file that is closed. The first created of them exist
	// under temporary names.
	parts   [descriptionFile]partFile
	created int
}

// createOutput locks the destination and creates the dataset's files under temporary names.
func (d *Destination) createOutput() (o *output, err error) {
	o = &output{Destination: *d, paths: Paths(d.Dir), readers: d.Inputs.Readers()}
	if err := os.MkdirAll(d.Dir, d.Inputs.Readers().DirMode(d.Dir)); err != nil {
		return nil, fsys.Explain("create the output directory", d.Dir, err)
	}
	if err := o.checkNames(o.paths[:], ""); err != nil {
		return nil, err
	}
	o.description, err = fsys.CreateStaged(o.paths[descriptionFile], d.Replace, d.Inputs)
	if exists, ok := errors.AsType[*fsys.ExistsError](err); ok {
		err = fmt.Errorf("%w; use -d to replace it, or choose another directory with -o", exists)
	}
	if err != nil {
		return nil, err
	}
	err = o.checkNames(o.paths[:descriptionFile], fsys.PartSuffix)
	for err == nil && o.created < len(o.parts) {
		err = o.createPart()
	}
	if err != nil {
		return nil, errors.Join(err, o.discard())
	}
	return o, nil
}

// checkNames refuses names that are taken by what may not be replaced, and notes who may read the others.
func (o *output) checkNames(paths []string, suffix string) error {
	for _, path := range paths {
		path += suffix
		info, err := os.Lstat(path)
		if err != nil {
			continue // if it matters, creating the file fails too
		}
		if o.Inputs.Has(info) {
			return fmt.Errorf("%s is an input and has the name of an output; choose another directory with -o", path)
		}
		o.readers = o.readers.And(fsys.ReadersOf(path, info))
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link or a directory, and has the name of an output; move it away, or choose another directory with -o", path)
		}
		if !o.Replace {
			return fmt.Errorf("%s already exists; use -d to replace the dataset, or choose another directory with -o", path)
		}
	}
	return nil
}

// createPart always makes a new file, because an old one may have other hard links.
func (o *output) createPart() error {
	path := o.paths[o.created] + fsys.PartSuffix
	if err := remove(path); err != nil {
		return err
	}
	file, err := fsys.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, o.readers.FileMode(o.Dir))
	if err != nil {
		return fsys.Explain("create", path, err)
	}
	o.parts[o.created] = wrapPart(file)
	o.created++
	return nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return fsys.Explain("delete", path, err)
	}
	return nil
}

func (o *output) closeParts() (err error) {
	for i, file := range o.parts {
		if file != nil {
			err = cmp.Or(err, file.Close())
			o.parts[i] = nil
		}
	}
	return err
}

// commit gives the files their final names. A description is never beside arrays that
// are not its own, even for a moment.
func (o *output) commit(ctx context.Context, d *Description) ([]string, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(d); err != nil {
		return nil, err
	}
	if _, err := o.description.Write(encoded.Bytes()); err != nil {
		return nil, fsys.Explain("write", o.description.Name(), err)
	}
	if err := cmp.Or(o.closeParts(), o.description.Sync(), o.checkNames(o.paths[:], "")); err != nil {
		return nil, err
	}
	backup := fsys.NewBackup(o.Dir, "-dataset")
	if err := o.renameParts(backup); err != nil {
		for _, path := range o.paths[o.created:descriptionFile] {
			err = errors.Join(err, remove(path))
		}
		return nil, errors.Join(err, backup.Restore())
	}
	if err := fsys.Cleanup(backup.Delete()); err != nil {
		notice.Warn(ctx, err.Error())
	}
	return o.paths[:], nil
}

// renameParts moves an earlier dataset into the backup, and renames the parts.
func (o *output) renameParts(backup *fsys.Backup) error {
	for _, path := range slices.Backward(o.paths[:]) {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if err := backup.Take(filepath.Base(path)); err != nil {
			return err
		}
	}
	for ; o.created > 0; o.created-- {
		path := o.paths[o.created-1]
		if err := fsys.Rename(path+fsys.PartSuffix, path); err != nil {
			return fsys.Explain("rename "+path+fsys.PartSuffix+" to", path, err)
		}
	}
	return o.description.Commit()
}

// discard removes the files that still have temporary names.
func (o *output) discard() (err error) {
	_ = o.closeParts() // their content no longer matters
	for ; o.created > 0; o.created-- {
		err = errors.Join(err, remove(o.paths[o.created-1]+fsys.PartSuffix))
	}
	return errors.Join(err, o.description.Discard())
}
