package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/session"
)

// A OneFile is a single output for the packets of all buckets.
type OneFile struct {
	*Writers
	marker *marker
	// target is nil for a file that was open already.
	target *fsys.Target
	// named is nil unless the output is a regular file that was opened by its path.
	named           *namedFile
	store           *backend.Single
	audited, undone bool
	// Unfinished is set if a run that did not finish had left its marker.
	Unfinished bool
}

// oneFileMemory is enough to gather packets into large writes.
const oneFileMemory = 1 << 20

// CreateOneFile opens the path as given, so it may be a link, a FIFO or a device.
func CreateOneFile(ctx context.Context, path string, format Format, options fsys.TargetOptions) (*OneFile, error) {
	o := &OneFile{}
	if err := o.acquireMarker(path); err != nil {
		return nil, err
	}
	target, err := o.openTarget(ctx, path, format, options)
	if err != nil {
		return nil, errors.Join(err, o.releaseMarker(!o.Unfinished))
	}
	if err := o.begin(target, format); err != nil {
		return nil, errors.Join(err, o.Release(false))
	}
	return o, nil
}

// AdoptOneFile writes to a file that is already open, and closes it.
func AdoptOneFile(file *os.File, name string, format Format) (*OneFile, error) {
	o := &OneFile{}
	return o, o.begin(backend.Target{File: adopt(file), Path: name}, format)
}

func (o *OneFile) begin(target backend.Target, format Format) (err error) {
	template := writer{format: format, appending: target.Earlier != nil, sole: &session.Key{}, path: target.Path}
	o.store = backend.InOneFile(target, template.storeOptions())
	o.Writers, err = newWriters(template, Resources{Threads: 1, Memory: oneFileMemory}, func() backend.Store { return o.store })
	return err
}

// remove deletes the file, but not another that has taken its name.
func (o *OneFile) remove() error {
	named := o.named
	o.named = nil
	if named == nil || named.check(0) != nil {
		return nil //nolint:nilerr // it is gone already
	}
	return os.Remove(named.path)
}

// acquireMarker marks a regular file as unfinished, if its directory allows. A
// file may be writable where its directory is not.
func (o *OneFile) acquireMarker(path string) (err error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	dir := filepath.Dir(path)
	name := filepath.Base(path)
	markerPath := filepath.Join(dir, markerStem(name))
	_, err = os.Lstat(markerPath)
	o.Unfinished = err == nil
	o.marker, err = acquireMarker(markerPath, name)
	if err == nil && o.marker == nil {
		return busyError(dir, name)
	}
	if _, unlockable := errors.AsType[*lockError](err); unlockable {
		return fsys.Explain("write", path, err)
	}
	return nil
}

func (o *OneFile) releaseMarker(finished bool) error {
	if o.marker == nil {
		return nil
	}
	return o.marker.release(finished)
}

func (o *OneFile) openTarget(ctx context.Context, path string, format Format, options fsys.TargetOptions) (backend.Target, error) {
	target := backend.Target{Path: path}
	info, err := os.Stat(path)
	if options.Append && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if err := checkAppendable(ctx, path, format, os.Stat); err != nil {
			return target, err
		}
	}
	if o.target, err = fsys.OpenTarget(ctx, path, options); err != nil {
		return target, err
	}
	file := o.target.File
	target.File = adopt(file)
	if o.target.Appends {
		size, err := target.File.Size()
		if err != nil {
			return target, errors.Join(fsys.Explain("append to", path, err), file.Close())
		}
		target.Earlier = io.NewSectionReader(file, 0, size)
	}
	if opened, err := file.Stat(); err == nil && !o.target.IsStream {
		o.named = &namedFile{file.Name(), opened}
		target.Reopen = func() (*os.File, error) { return reopen(file.Name(), opened) }
	}
	if o.marker != nil && !o.CanUndo() {
		target.Remove = o.remove
	}
	return target, nil
}

var errReplaced = errors.New("it was removed or replaced during the run")

// reopen opens a path only if it still leads to the same file.
func reopen(path string, same fs.FileInfo) (*os.File, error) {
	file, err := fsys.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !fsys.SameFile(info, same) {
		return nil, errors.Join(errReplaced, file.Close())
	}
	return file, nil
}

// Audit checks that what was written is still there. It is called after Close.
func (o *OneFile) Audit() (err error) {
	o.audited = true
	if o.named != nil && o.store != nil {
		err = o.named.check(o.store.Written())
	}
	if err == nil && o.marker != nil {
		err = o.marker.check()
	}
	return err
}

// Replaces reports whether a run that finishes deletes an earlier file.
func (o *OneFile) Replaces() bool { return o.target != nil && o.target.Replaces() }

// CanUndo reports whether there was a file, which a run that does not finish leaves as it was.
func (o *OneFile) CanUndo() bool { return o.target != nil && o.target.CanUndo() }

// Undone reports whether Release has taken back all that was written.
func (o *OneFile) Undone() bool { return o.undone }

// Release is called after Close. If the run has finished, the file takes the place
// of an earlier one. If not, the earlier one is restored, or else the marker stays.
func (o *OneFile) Release(finished bool) (err error) {
	if finished && !o.audited {
		err = o.Audit()
	}
	if finished && err == nil && o.target != nil {
		err = o.target.Commit()
	}
	if finished && err == nil {
		return fsys.Cleanup(errors.Join(o.store.JoinFrames(), o.releaseMarker(true)))
	}
	if !o.CanUndo() {
		_ = o.store.JoinFrames() // the run's own failure is the one to report
	}
	whole := false
	// A file that has taken the name of the one that was appended to is not cut.
	if o.CanUndo() && (o.Replaces() || o.named == nil || o.named.check(0) == nil) {
		undoErr := o.target.Undo()
		o.undone = true
		whole = undoErr == nil && !o.Unfinished
		err = errors.Join(err, undoErr)
	}
	return errors.Join(err, o.releaseMarker(whole))
}
