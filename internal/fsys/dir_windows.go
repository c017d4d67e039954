package fsys

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// windowsDir is an absolute path, which lets package os handle long names.
type windowsDir string

func openDir(path string) (Dir, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(absolute); err != nil {
		return nil, Cause(err)
	}
	return windowsDir(absolute), nil
}

func (d windowsDir) Open(name string, mode Mode, permissions fs.FileMode) (File, error) {
	path := filepath.Join(string(d), name)
	if mode != Create {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, errors.New("it is a symbolic link")
		}
	}
	// A file opened with O_APPEND could not be truncated after a failed write.
	flags := [...]int{Create: os.O_WRONLY | os.O_CREATE | os.O_EXCL, Append: os.O_WRONLY, Read: os.O_RDONLY, Overwrite: os.O_WRONLY}[mode]
	file, err := os.OpenFile(path, flags, permissions)
	if err != nil {
		return nil, Cause(err)
	}
	if mode == Append {
		if _, err := file.Seek(0, io.SeekEnd); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return osFile{file}, nil
}

func (d windowsDir) Remove(name string) error { return os.Remove(filepath.Join(string(d), name)) }
func (d windowsDir) Close() error             { return nil }

// removeTree goes by paths, because Wine 8 lacks the system call that os.RemoveAll uses.
func removeTree(dir string) error {
	var paths []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return ignoreMissing(err)
	})
	for _, path := range slices.Backward(paths) {
		err = cmp.Or(err, ignoreMissing(os.Remove(path)))
	}
	return err
}
