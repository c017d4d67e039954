//go:build unix

package fsys

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A fileInfo describes a Readable. All that is not a regular file is irregular.
type fileInfo struct {
	name     string
	size     int64
	modified unix.Timespec
	identity identity
	mode     fs.FileMode

	owner, group int
}

func (i *fileInfo) Name() string       { return i.name }
func (i *fileInfo) Size() int64        { return i.size }
func (i *fileInfo) Mode() fs.FileMode  { return i.mode }
func (i *fileInfo) ModTime() time.Time { return time.Unix(i.modified.Unix()) }
func (*fileInfo) IsDir() bool          { return false }
func (i *fileInfo) Sys() any           { return i }

type identity struct{ device, inode uint64 }

// SameFile is os.SameFile, but also knows what Readable.Stat returns.
func SameFile(a, b fs.FileInfo) bool {
	first, known := identityOf(a)
	second, alsoKnown := identityOf(b)
	return known && alsoKnown && first == second
}

func identityOf(info fs.FileInfo) (_ identity, known bool) {
	if info == nil {
		return identity{}, false
	}
	switch stat := info.Sys().(type) {
	case *fileInfo:
		return stat.identity, true
	case *syscall.Stat_t:
		return identity{uint64(stat.Dev), stat.Ino}, true //nolint:unconvert // its type differs among systems
	}
	return identity{}, false
}
