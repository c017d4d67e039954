//go:build unix

package fsys

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

type (
	unixDir  int
	unixFile int
)

func openDir(path string) (Dir, error) {
	fd, err := uninterrupted(func() (int, error) {
		return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	})
	if err != nil {
		return nil, err
	}
	return unixDir(fd), nil
}

func (d unixDir) Open(name string, mode Mode, permissions fs.FileMode) (File, error) {
	// O_NONBLOCK does nothing to a file, and keeps a FIFO in its place from hanging the run.
	flags := unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NONBLOCK
	switch mode {
	case Create:
		flags |= unix.O_WRONLY | unix.O_APPEND | unix.O_CREAT | unix.O_EXCL
	case Append:
		flags |= unix.O_WRONLY | unix.O_APPEND
	case Overwrite:
		flags |= unix.O_WRONLY
	case Read:
		flags |= unix.O_RDONLY
	}
	fd, err := uninterrupted(func() (int, error) { return unix.Openat(int(d), name, flags, uint32(permissions)) })
	if err != nil {
		return nil, err
	}
	return unixFile(fd), nil
}

func (d unixDir) Remove(name string) error { return unix.Unlinkat(int(d), name, 0) }
func (d unixDir) Close() error             { return unix.Close(int(d)) }

func (f unixFile) Write(data []byte) (written int, err error) {
	for written < len(data) {
		n, err := uninterrupted(func() (int, error) { return unix.Write(int(f), data[written:]) })
		if err != nil {
			return written, err
		}
		if n == 0 {
			return written, io.ErrShortWrite
		}
		written += n
	}
	return written, nil
}

func (f unixFile) Read(data []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return unix.Read(int(f), data) })
	if n == 0 && err == nil && len(data) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

func (f unixFile) Size() (int64, error)      { return unix.Seek(int(f), 0, io.SeekEnd) }
func (f unixFile) Truncate(size int64) error { return unix.Ftruncate(int(f), size) }
func (f unixFile) Close() error              { return unix.Close(int(f)) }

// uninterrupted repeats a call that a signal cut short, as network file systems allow.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != unix.EINTR { //nolint:errorlint // a bare errno, on the hot path
			return n, err
		}
	}
}

func removeTree(dir string) error { return os.RemoveAll(dir) }
