package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/files/store"
	"github.com/capsplit/capsplit/internal/fsys"
)

// A OneFile is a single output for the packets of all buckets.
type OneFile struct {
	*Writer
	marker *marker
	// named is nil unless the output is a regular file that was opened by its path.
	named   *namedFile
	store   *store.Single
	audited bool
	// Unfinished is set if a run that did not finish had left its marker.
	Unfinished bool
}

// oneFileMemory is enough to gather packets into large writes.
const oneFileMemory = 1 << 20

// CreateOneFile opens the path as given, so it may be a link, a FIFO or a
// device. An existing file is replaced, unless appending is set.
func CreateOneFile(ctx context.Context, path string, format Format, appending bool) (*OneFile, error) {
	o := &OneFile{}
	if err := o.raiseMarker(path); err != nil {
		return nil, err
	}
	target, err := o.openTarget(ctx, path, format, appending)
	if err == nil && o.marker != nil {
		target.Remove = o.remove
	}
	if err == nil {
		err = o.begin(target, format)
	}
	if err != nil {
		return nil, errors.Join(err, o.Release(!o.Unfinished))
	}
	return o, nil
}

// AdoptOneFile writes to a file that is already open, and closes it.
func AdoptOneFile(file *os.File, name string, format Format) (*OneFile, error) {
	o := &OneFile{}
	return o, o.begin(store.Target{File: fsys.Adopt(file), Path: name}, format)
}

func (o *OneFile) begin(target store.Target, format Format) (err error) {
	pattern := lane{format: format, appending: target.Earlier != nil, sole: &bucket.Key{}, path: target.Path}
	o.store = store.InOneFile(target, pattern.storeOptions())
	o.Writer, err = newWriter(pattern, Resources{Threads: 1, Memory: oneFileMemory}, func() store.Store { return o.store })
	return err
}

// remove deletes the file, but not another that has taken its name.
func (o *OneFile) remove() error {
	named := o.named
	if o.named = nil; named == nil || named.check(0) != nil {
		return nil //nolint:nilerr // it is gone already
	}
	return os.Remove(named.path)
}

// raiseMarker marks a regular file as unfinished, if its directory allows. A
// file may be writable where its directory is not.
func (o *OneFile) raiseMarker(path string) (err error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	markerPath := filepath.Join(dir, markerStem(name))
	_, err = os.Lstat(markerPath)
	o.Unfinished = err == nil
	if o.marker, err = raiseMarker(markerPath, name); err == nil && o.marker == nil {
		return busyError(dir, name)
	}
	if _, unlockable := errors.AsType[*lockError](err); unlockable {
		return fsys.Explain("write", path, err)
	}
	return nil
}

func (o *OneFile) openTarget(ctx context.Context, path string, format Format, appending bool) (store.Target, error) {
	target, flags := store.Target{Path: path}, os.O_WRONLY|os.O_CREATE|os.O_TRUNC
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		flags = os.O_WRONLY // Wine refuses to truncate a device
	}
	if appending = appending && err == nil && info.Mode().IsRegular() && info.Size() > 0; appending {
		if err := checkAppendable(ctx, path, format, os.Stat); err != nil {
			return target, err
		}
		flags = os.O_RDWR
	}
	file, err := openUnlessCancelled(ctx, path, flags, err == nil && info.Mode()&fs.ModeNamedPipe != 0)
	if err != nil {
		return target, err
	}
	if appending {
		target.Earlier = io.NewSectionReader(file, 0, math.MaxInt64)
		if _, err := file.Seek(0, io.SeekEnd); err != nil {
			return target, errors.Join(fsys.Explain("append to", path, err), file.Close())
		}
	}
	target.File = fsys.Adopt(file)
	if opened, err := file.Stat(); err == nil && opened.Mode().IsRegular() {
		o.named = &namedFile{path, opened}
		target.Reopen = func() (*os.File, error) { return reopen(path, opened) }
	}
	return target, nil
}

var errReplaced = errors.New("it was removed or replaced during the run")

// reopen opens a path only if it still leads to the same file.
func reopen(path string, same fs.FileInfo) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !fsys.SameFile(info, same) {
		return nil, errors.Join(errReplaced, file.Close())
	}
	return file, nil
}

// openUnlessCancelled lets a signal end the wait for the reader of a FIFO.
func openUnlessCancelled(ctx context.Context, path string, flags int, mayBlock bool) (*os.File, error) {
	var file *os.File
	done := make(chan error, 1)
	open := func() {
		var err error
		file, err = os.OpenFile(path, flags, 0o666)
		done <- fsys.Explain("create", path, err)
	}
	if !mayBlock {
		open()
		return file, <-done
	}
	go open()
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// AuditOneFile is Audit for a file, and is called after its Close.
func AuditOneFile(o *OneFile) (err error) {
	if o.audited = true; o.named != nil && o.store != nil {
		err = o.named.check(o.store.Written())
	}
	if err == nil && o.marker != nil {
		err = o.marker.check()
	}
	return err
}

// Release is called after Close. The marker is removed only if the run has
// finished, and the file is still there.
func (o *OneFile) Release(finished bool) (err error) {
	if finished && !o.audited {
		err = AuditOneFile(o)
	}
	if o.marker == nil {
		return err
	}
	return errors.Join(err, o.marker.lower(finished && err == nil))
}
