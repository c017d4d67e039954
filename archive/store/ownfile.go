package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
)

// openRegular opens one of the store's own files, and refuses a link or directory with its name.
// A new file is readable by the same people as the marker, which is as private as the most private feed.
func openRegular(path string, flags int) (*os.File, error) {
	var readers fsys.Readers
	if flags&os.O_CREATE != 0 {
		marker := filepath.Join(filepath.Dir(path), markerFile)
		if info, err := os.Lstat(marker); err == nil {
			readers = fsys.ReadersOf(marker, info)
		}
	}
	return openRegularFor(readers, path, flags)
}

func openRegularFor(readers fsys.Readers, path string, flags int) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("a link or a directory has that name; move it away")
	}
	return os.OpenFile(path, flags|fsys.NoFollow, readers.FileMode(filepath.Dir(path)))
}

// restrictOwnFiles makes the files that describe all archives as private as the new archives will be.
func restrictOwnFiles(dir string, readers fsys.Readers) error {
	if readers.AreEveryone() {
		return nil
	}
	for _, name := range []string{markerFile, catalogueFile, hostsFile, ledgerFile} {
		path := filepath.Join(dir, name)
		file, err := openRegular(path, os.O_RDONLY)
		if err == nil {
			err = errors.Join(readers.Restrict(file), file.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fsys.Explain("keep others from reading", path, err)
		}
	}
	return nil
}

// replaceFile gives one of the store's own files new content, all at once.
func replaceFile(path string, write func(*os.File) error) error {
	out, err := openRegular(path+archive.PartSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return fsys.Explain("write", path+archive.PartSuffix, err)
	}
	err = errors.Join(write(out), out.Close())
	if err == nil {
		err = os.Rename(out.Name(), path)
	}
	if err != nil {
		_ = os.Remove(out.Name()) // the next attempt replaces it
	}
	return fsys.Explain("write", path, err)
}

// removeRegular deletes a file, unless it is missing or is not a regular one.
func removeRegular(path string) error {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return fsys.Explain("delete", path, os.Remove(path))
}
