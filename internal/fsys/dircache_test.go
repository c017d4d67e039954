package fsys

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestNeighboursSeeWhatPathsDo(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	paths := []string{"a/one", "a/two", "b/one", "one", filepath.Join(root, "a", "three")}
	for _, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(path), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	var files DirCache
	defer files.Close()
	for _, path := range paths {
		file, err := files.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		content := make([]byte, len(path)+1)
		if n, err := file.ReadAt(content, 1); string(content[:n]) != path[1:] || !errors.Is(err, io.EOF) {
			t.Errorf("%s holds %q, %v", path, content[:n], err)
		}
		info, err := file.Stat()
		if err = errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		for _, other := range paths {
			named, _ := os.Stat(other)
			if SameFile(info, named) != (other == path) || SameFile(named, info) != (other == path) {
				t.Errorf("%s and %s are told apart wrongly", path, other)
			}
		}
		named, _ := os.Stat(path)
		if info.Name() != named.Name() || info.Size() != named.Size() || info.Mode() != named.Mode() || !info.ModTime().Equal(named.ModTime()) {
			t.Errorf("%s is described as %s, want %s", path, fs.FormatFileInfo(info), fs.FormatFileInfo(named))
		}
		if size, err := files.Size(filepath.Split(path)); size != named.Size() || err != nil {
			t.Errorf("%s has size %d, %v", path, size, err)
		}
	}
	if size, err := files.Size(root, "a"); size != -1 || err != nil {
		t.Errorf("a directory has size %d, %v", size, err)
	}
	for _, dir := range []string{"a", "gone"} {
		_, sizeErr := files.Size(dir, "gone")
		if _, err := files.Open(dir + "/gone"); !errors.Is(err, fs.ErrNotExist) || !errors.Is(sizeErr, fs.ErrNotExist) {
			t.Errorf("a missing file in %s gives %v and %v", dir, err, sizeErr)
		}
	}
}
