//go:build unix

package fsys

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A DirCache opens or looks up many files in turn. It keeps the last one's directory
// open, so that the system need not resolve that path again. The zero value is ready.
type DirCache struct {
	path string
	dir  unixDir
	open bool
}

// locate returns the directory and the path to give to openat.
func (c *DirCache) locate(dir, name string) (from int, path string) {
	if dir != c.path {
		c.Close()
		if opened, err := openDir(dir); err == nil {
			c.dir = opened.(unixDir)
			c.open = true
		}
		c.path = dir
	}
	if c.open {
		return int(c.dir), name
	}
	// The directory may be one that can be entered but not read. If it is gone, the caller finds that out.
	if dir != "" {
		name = dir + "/" + name
	}
	return unix.AT_FDCWD, name
}

// Open opens what should be a regular file.
func (c *DirCache) Open(path string) (Readable, error) {
	from, name := c.locate(filepath.Split(path))
	// O_NONBLOCK keeps a FIFO in its place from hanging the run.
	fd, err := unix.Openat(from, name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil { // this waits for a lease to be given up, or names the cause
		return os.Open(path)
	}
	return &readable{fd: fd, name: filepath.Base(name)}, nil
}

// Size returns -1 for anything but a regular file, and follows no link to one.
func (c *DirCache) Size(dir, name string) (int64, error) {
	var stat unix.Stat_t
	from, name := c.locate(dir, name)
	_, err := uninterrupted(func() (int, error) { return 0, unix.Fstatat(from, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return -1, err
	}
	return stat.Size, nil
}

// Close closes the directory.
func (c *DirCache) Close() {
	if c.open {
		_ = c.dir.Close() // nothing was written through it
	}
	*c = DirCache{}
}

type readable struct {
	fd   int
	name string
}

func (r *readable) ReadAt(data []byte, offset int64) (read int, err error) {
	for read < len(data) {
		n, err := uninterrupted(func() (int, error) { return unix.Pread(r.fd, data[read:], offset+int64(read)) })
		if err != nil {
			return read, err
		}
		if n == 0 {
			return read, io.EOF
		}
		read += n
	}
	return read, nil
}

func (r *readable) Close() error { return unix.Close(r.fd) }

func (r *readable) Stat() (fs.FileInfo, error) {
	var stat unix.Stat_t
	if _, err := uninterrupted(func() (int, error) { return 0, unix.Fstat(r.fd, &stat) }); err != nil {
		return nil, err
	}
	mode := fs.FileMode(stat.Mode) & fs.ModePerm
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		mode |= fs.ModeIrregular
	}
	return &fileInfo{r.name, stat.Size, stat.Mtim, identity{uint64(stat.Dev), stat.Ino}, mode, int(stat.Uid), int(stat.Gid)}, nil //nolint:unconvert // its type differs among systems
}
