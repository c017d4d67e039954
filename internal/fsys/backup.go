package fsys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const backupPrefix = ".capsplit-earlier"

// IsBackup reports whether a directory's name is that of a Backup.
func IsBackup(name string) bool { return strings.HasPrefix(name, backupPrefix) }

// A Backup is a hidden subdirectory. It holds the files that a run replaces until
// the new ones are whole, so that a run which fails can put them back.
type Backup struct {
	dir, path string
	// made has the directories that are known to exist.
	made map[string]bool
	// Inherited is set if a run that was killed has left files in it.
	Inherited bool
}

// NewBackup creates nothing yet. The suffix tells the backups of one directory apart.
func NewBackup(dir, suffix string) *Backup {
	b := &Backup{dir: dir, path: filepath.Join(dir, backupPrefix+suffix), made: map[string]bool{}}
	info, err := os.Lstat(b.path)
	b.Inherited = err == nil && info.IsDir()
	b.made[b.path] = b.Inherited
	return b
}

// IsEmpty reports whether there is nothing to put back.
func (b *Backup) IsEmpty() bool { return !b.made[b.path] }

// Take moves a file into the backup, if it exists. The name may have one subdirectory.
func (b *Backup) Take(name string) error {
	from := filepath.Join(b.dir, name)
	to := filepath.Join(b.path, name)
	if b.Inherited {
		if _, err := os.Lstat(to); err == nil { // the backup has the original, so from is what the killed run wrote
			return Explain("delete", from, ignoreMissing(os.Remove(from)))
		}
	}
	for _, dir := range [...]string{b.path, filepath.Dir(to)} {
		if b.made[dir] {
			continue
		}
		if err := MakeOwnDirectory(dir, 0o700); err != nil {
			return err
		}
		b.made[dir] = true
	}
	return Explain("replace", from, ignoreMissing(Rename(from, to)))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Restore puts every file back. If that fails, the rest stay in the backup.
func (b *Backup) Restore() error {
	if b.IsEmpty() {
		return nil
	}
	err := fs.WalkDir(os.DirFS(b.path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return Rename(filepath.Join(b.path, name), filepath.Join(b.dir, name))
	})
	if err != nil {
		return Explain("put back the earlier files from", b.path, err)
	}
	return b.Delete()
}

// Delete removes the backup with the earlier files.
func (b *Backup) Delete() error {
	if b.IsEmpty() {
		return nil
	}
	return Explain("delete", b.path, removeTree(b.path))
}
