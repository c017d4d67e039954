package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
)

// earlierOutputs are what a transaction needs to make a set's files what they were.
type earlierOutputs struct {
	// backup holds those that are replaced.
	backup *fsys.Backup
	// checkpoints has those that are appended to, by name.
	checkpoints map[string]*fsys.Checkpoint
}

// prepareEarlier makes way for the new files, or readies the earlier ones to be
// appended to. What a live input has written cannot be read again, so it is never undone.
func (t *Transaction) prepareEarlier(ctx context.Context) error {
	s := t.set
	switch {
	case s.found.count == 0 && !s.Unfinished():
		return nil
	case s.Earlier == Append:
		return t.beginAppend(ctx)
	case s.Earlier != Delete:
		return nil
	}
	backup := fsys.NewBackup(s.Path(), strings.TrimPrefix(s.markerName(), markerPrefix))
	if s.Live {
		return errors.Join(s.eachEarlier(ctx, t.remove), backup.Delete())
	}
	t.earlier.backup = backup
	return s.eachEarlier(ctx, backup.Take)
}

func (t *Transaction) beginAppend(ctx context.Context) error {
	s := t.set
	if s.found.count > 0 && !s.Live {
		t.earlier.checkpoints = map[string]*fsys.Checkpoint{}
	}
	return s.eachEarlier(ctx, func(name string) error {
		path := filepath.Join(s.Path(), name)
		file, err := fsys.OpenFile(path, os.O_RDONLY|fsys.NoFollow, 0)
		if err != nil {
			return fsys.Explain("append to", path, err)
		}
		defer file.Close()
		checkpoint, err := fsys.BeginAppend(file, s.Readers)
		if err == nil && t.earlier.checkpoints != nil {
			t.earlier.checkpoints[name] = &checkpoint
		}
		return fsys.Explain("append to", path, err)
	})
}

func (t *Transaction) remove(name string) error {
	if err := t.dir.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return fsys.Explain("delete", filepath.Join(t.set.Path(), name), err)
	}
	return nil
}

// Replaces reports whether a run that finishes deletes earlier outputs.
func (t *Transaction) Replaces() bool { return t.earlier.backup != nil && !t.earlier.backup.IsEmpty() }

// CanUndo reports whether there were earlier outputs, which a run that does not finish leaves as they were.
func (t *Transaction) CanUndo() bool { return t.Replaces() || t.earlier.checkpoints != nil }

// Undone reports whether Release has taken back all that was written.
func (t *Transaction) Undone() bool { return t.undone }

// undo removes the new files, and restores the earlier ones.
func (t *Transaction) undo() error {
	t.undone = true
	err := t.eachWritten(func(name string) error {
		if t.earlier.checkpoints[name] != nil {
			return nil
		}
		return t.remove(name)
	})
	t.written.lists, t.written.partial = nil, false
	for name, checkpoint := range t.earlier.checkpoints {
		err = errors.Join(err, checkpoint.Restore(filepath.Join(t.set.Path(), name)))
	}
	if t.earlier.backup != nil {
		err = errors.Join(err, t.earlier.backup.Restore())
	}
	return err
}

// eachWritten visits the files that the transaction has created or added to.
func (t *Transaction) eachWritten(visit func(name string) error) error {
	if t.written.hasUnlisted() {
		_, err := scan(context.Background(), []*Set{t.set}, func(_ *Set, name string) error { return visit(name) }, nil)
		return err
	}
	var err error
	for _, file := range t.written.created {
		if file.check(0) == nil { // one that has taken its name is not ours
			err = errors.Join(err, visit(filepath.Base(file.path)))
		}
	}
	for _, list := range t.written.lists {
		for _, entry := range list.Listed {
			if err == nil {
				err = visit(entry.Name)
			}
		}
	}
	return err
}
