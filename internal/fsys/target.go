package fsys

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// replacementSuffix differs from PartSuffix because a Target's leftovers are removed
// without -d, and other programs use that suffix for their downloads.
const replacementSuffix = ".capsplit-part"

// TargetOptions say how a Target is written.
type TargetOptions struct {
	Inputs *Inputs
	// Append adds to what the file holds.
	Append bool
	// Live writes in place and cannot be undone, since somebody may be reading along.
	Live bool
}

// A Target is a file that the user named, and that is replaced without asking. A new one
// is written in place. One that exists stays as it is until Commit, or is restored by Undo.
type Target struct {
	// File is open for writing. Close it before Commit, Undo or Discard.
	File *os.File
	// IsStream is set for a device, a pipe or an inherited descriptor.
	IsStream bool
	// Appends is set if File is at the end of what it held, and can be read.
	Appends bool

	path    string
	created bool
	// At most one of these is set.
	replacement *StagedFile
	checkpoint  *Checkpoint
}

// OpenTarget opens a path as it was given, so it may be a link, a pipe or a device.
func OpenTarget(ctx context.Context, path string, o TargetOptions) (t *Target, err error) {
	t = &Target{path: path}
	existing, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t.created = true
		t.File, err = OpenFile(path, os.O_WRONLY|os.O_CREATE, o.Inputs.Readers().FileMode(filepath.Dir(followLinks(path))))
	case err != nil:
	case !existing.Mode().IsRegular() || namesDescriptor(path):
		t.IsStream = true
		t.File, err = openStream(ctx, path, existing)
	case o.Append || o.Live || existing.Size() == 0:
		t.Appends = o.Append && existing.Size() > 0
		err = t.openInPlace(o)
	default:
		if err := t.openReplacement(o.Inputs); err != nil {
			return nil, err
		}
		return t, nil
	}
	if err != nil {
		return nil, Explain("create", path, err)
	}
	return t, nil
}

// namesDescriptor reports whether a path such as /dev/stderr stands for a file that the shell has opened.
func namesDescriptor(path string) bool {
	return slices.ContainsFunc([]string{"/dev/std", "/dev/fd/", "/proc/self/fd/"}, func(start string) bool { return strings.HasPrefix(path, start) })
}

// openStream lets a signal end the wait for the reader of a named pipe.
func openStream(ctx context.Context, path string, info fs.FileInfo) (*os.File, error) {
	if info.Mode().IsRegular() {
		return OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	}
	var file *os.File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(path, os.O_WRONLY, 0)
		done <- err
	}()
	if info.Mode()&fs.ModeNamedPipe == 0 {
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *Target) openInPlace(o TargetOptions) (err error) {
	if t.File, err = OpenFile(t.path, os.O_RDWR, 0); err != nil {
		return err
	}
	checkpoint, err := BeginAppend(t.File, o.Inputs.Readers())
	if err == nil && t.Appends {
		_, err = t.File.Seek(0, io.SeekEnd)
	} else if err == nil {
		err = t.File.Truncate(0)
	}
	if err != nil {
		return errors.Join(err, t.File.Close())
	}
	if !o.Live {
		t.checkpoint = &checkpoint
	}
	return nil
}

func (t *Target) openReplacement(inputs *Inputs) error {
	// A rename would replace even a file that is protected from writing.
	probe, err := OpenFile(t.path, os.O_WRONLY, 0)
	if err != nil {
		return Explain("replace", t.path, err)
	}
	probe.Close()
	if t.replacement, err = createStaged(t.path, replacementSuffix, true, inputs); err != nil {
		return err
	}
	// A second descriptor, since the first holds the lock until the rename.
	if t.File, err = OpenFile(t.replacement.Name(), os.O_WRONLY|NoFollow, 0); err != nil {
		return errors.Join(Explain("replace", t.path, err), t.replacement.Discard())
	}
	return nil
}

// Replaces reports whether Commit gives up an earlier file.
func (t *Target) Replaces() bool { return t.replacement != nil }

// CanUndo reports whether there was a file, and Undo would bring it back.
func (t *Target) CanUndo() bool { return t.replacement != nil || t.checkpoint != nil }

// Commit makes what was written final. If it fails, call Undo.
func (t *Target) Commit() error {
	if t.replacement == nil {
		return nil
	}
	return t.replacement.Commit()
}

// Undo leaves the earlier file as it was, if CanUndo.
func (t *Target) Undo() error {
	switch {
	case t.replacement != nil:
		return t.replacement.Discard()
	case t.checkpoint != nil:
		return t.checkpoint.Restore(t.path)
	}
	return nil
}

// Discard is Undo, but also removes a file that was new.
func (t *Target) Discard() error {
	if !t.created {
		return t.Undo()
	}
	return Explain("remove", t.path, ignoreMissing(os.Remove(followLinks(t.path))))
}
