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

// earlierOutputs are what a claim needs to make a set's files what they were.
type earlierOutputs struct {
	// backup holds those that are replaced.
	backup *fsys.Backup
	// checkpoints has those that are appended to, by name.
	checkpoints map[string]*fsys.Checkpoint
}

// prepareEarlier makes way for the new files, or readies the earlier ones to be
// appended to. What a live input has written cannot be read again, so it is never undone.
func (c *Claim) prepareEarlier(ctx context.Context) error {
	s := c.set
	switch {
	case s.found.count == 0 && !s.Unfinished():
		return nil
	case s.Earlier == Append:
		return c.beginAppend(ctx)
	case s.Earlier != Delete:
		return nil
	}
	backup := fsys.NewBackup(s.Path(), strings.TrimPrefix(s.markerName(), markerPrefix))
	if s.Live {
		return errors.Join(s.eachEarlier(ctx, c.remove), backup.Delete())
	}
	c.earlier.backup = backup
	return s.eachEarlier(ctx, backup.Take)
}

func (c *Claim) beginAppend(ctx context.Context) error {
	s := c.set
	if s.found.count > 0 && !s.Live {
		c.earlier.checkpoints = map[string]*fsys.Checkpoint{}
	}
	return s.eachEarlier(ctx, func(name string) error {
		path := filepath.Join(s.Path(), name)
		file, err := fsys.OpenFile(path, os.O_RDONLY|fsys.NoFollow, 0)
		if err != nil {
			return fsys.Explain("append to", path, err)
		}
		defer file.Close()
		checkpoint, err := fsys.BeginAppend(file, s.Readers)
		if err == nil && c.earlier.checkpoints != nil {
			c.earlier.checkpoints[name] = &checkpoint
		}
		return fsys.Explain("append to", path, err)
	})
}

func (c *Claim) remove(name string) error {
	if err := c.dir.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return fsys.Explain("delete", filepath.Join(c.set.Path(), name), err)
	}
	return nil
}

// Replaces reports whether a run that finishes gives up earlier outputs.
func (c *Claim) Replaces() bool { return c.earlier.backup != nil && !c.earlier.backup.IsEmpty() }

// CanUndo reports whether there were earlier outputs, which a run that does not finish leaves as they were.
func (c *Claim) CanUndo() bool { return c.Replaces() || c.earlier.checkpoints != nil }

// Undone reports whether Release has taken back all that was written.
func (c *Claim) Undone() bool { return c.undone }

// undo removes the new files, and restores the earlier ones.
func (c *Claim) undo() error {
	c.undone = true
	err := c.eachWritten(func(name string) error {
		if c.earlier.checkpoints[name] != nil {
			return nil
		}
		return c.remove(name)
	})
	c.record.ledgers, c.record.partial = nil, false
	for name, checkpoint := range c.earlier.checkpoints {
		err = errors.Join(err, checkpoint.Restore(filepath.Join(c.set.Path(), name)))
	}
	if c.earlier.backup != nil {
		err = errors.Join(err, c.earlier.backup.Restore())
	}
	return err
}

// eachWritten visits the files that the claim has created or added to.
func (c *Claim) eachWritten(visit func(name string) error) error {
	if c.record.hasUnlisted() {
		_, err := scan(context.Background(), []*Set{c.set}, func(_ *Set, name string) error { return visit(name) }, nil)
		return err
	}
	var err error
	for _, file := range c.record.created {
		if file.check(0) == nil { // one that has taken its name is not ours
			err = errors.Join(err, visit(filepath.Base(file.path)))
		}
	}
	for _, ledger := range c.record.ledgers {
		for _, entry := range ledger.Listed {
			if err == nil {
				err = visit(entry.Name)
			}
		}
	}
	return err
}
