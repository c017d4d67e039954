package fsys

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Mode says how a file is opened. No mode follows a symbolic link.
type Mode uint8

// The modes.
const (
	Create Mode = iota // for writing; fails with fs.ErrExist if the name is taken
	Append             // for writing at the end of an existing file
	Read
	Overwrite // for writing at the start of an existing file
)

// A Dir is an open directory, which goroutines may share. Names may hold a subdirectory.
type Dir interface {
	// Open uses the permissions only to create a file.
	Open(name string, mode Mode, permissions fs.FileMode) (File, error)
	Remove(name string) error
	Close() error
}

// A File is an open file. Write fails if it writes less than it was given.
//
// On Unix, Dir.Open gives a bare descriptor. An os.File costs a poller registration, a
// finalizer and an fstat, and a split creates many files that it writes only once.
type File interface {
	io.ReadWriteCloser
	Size() (int64, error)
	// Truncate cuts the file, so that the next Write goes to its new end.
	Truncate(size int64) error
}

// These are variables so that tests can inject faults.
var (
	// OpenDir opens a directory.
	OpenDir = openDir
	// Adopt wraps a file that was opened by its path.
	Adopt = func(file *os.File) File { return osFile{file} }

	OpenFile = os.OpenFile
	Rename   = os.Rename
	Sync     = (*os.File).Sync
)

// MakeOwnDirectory creates a directory whose name capsplit made up, so it must not be a link.
func MakeOwnDirectory(path string, mode fs.FileMode) error {
	err := os.Mkdir(path, mode)
	if !errors.Is(err, fs.ErrExist) {
		return Explain("create the directory", path, err)
	}
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("%s should be a directory, but is a file or a symbolic link; move it away", path)
	}
	return nil
}

// OpenRegular is os.Open for a path that should be a regular file. O_NONBLOCK saves Go
// four system calls. It makes opening fail only if another process has a lease on the
// file, and then the ordinary call waits for that.
func OpenRegular(path string) (*os.File, error) {
	if file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		return file, nil
	}
	return os.Open(path)
}

// A VectorWriter writes many pieces, none empty, with few system calls. It may
// change the list.
type VectorWriter interface {
	WriteVector(pieces [][]byte) error
}

// WriteVector writes pieces end to end, all at once if w is a VectorWriter.
func WriteVector(w io.Writer, pieces [][]byte) error {
	if vector, ok := w.(VectorWriter); ok {
		return vector.WriteVector(pieces)
	}
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f osFile) Truncate(size int64) error {
	if err := f.File.Truncate(size); err != nil {
		return err
	}
	_, err := f.Seek(size, io.SeekStart)
	return err
}
