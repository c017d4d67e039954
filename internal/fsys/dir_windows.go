package fsys

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
