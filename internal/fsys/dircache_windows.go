package fsys

import (
	"io/fs"
	"os"
	"path/filepath"
)

// A DirCache opens or looks up many files in turn.
type DirCache struct{}

// Open opens what should be a regular file.
func (*DirCache) Open(path string) (Readable, error) { return os.Open(path) }

// Size returns -1 for anything but a regular file, and follows no link to one.
func (*DirCache) Size(dir, name string) (int64, error) {
	info, err := os.Lstat(filepath.Join(dir, name))
	if err != nil || !info.Mode().IsRegular() {
		return -1, err
	}
	return info.Size(), nil
}

// Close does nothing.
func (*DirCache) Close() {}

// SameFile is os.SameFile.
func SameFile(a, b fs.FileInfo) bool { return os.SameFile(a, b) } //nolint:forbidigo // every description is its own here
