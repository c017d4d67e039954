package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A redactedSearch finds the files whose paths a receipt has redacted, by their size and
// hash. It lists each directory once, and is safe for concurrent use.
type redactedSearch struct {
	mutex    sync.Mutex
	listings map[string]*listing
}

// A listing has the paths of a directory's entries.
type listing struct {
	directories []string
	filesBySize map[int64][]string
}

func (s *redactedSearch) list(dir string) *listing {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known := s.listings[dir]; known != nil {
		return known
	}
	l := &listing{filesBySize: map[int64][]string{}}
	entries, _ := os.ReadDir(dir) // a file that cannot be reached counts as absent
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			l.directories = append(l.directories, path)
		case info.Mode().IsRegular():
			l.filesBySize[info.Size()] = append(l.filesBySize[info.Size()], path)
		}
	}
	if s.listings == nil {
		s.listings = map[string]*listing{}
	}
	s.listings[dir] = l
	return l
}

// directories returns the directories that a path may stand for. An element that was
// redacted has a tag, and may stand for any directory.
func (s *redactedSearch) directories(path string) (found []string) {
	if _, err := os.Stat(path); err == nil || !dissect.HasTag(path) {
		return []string{path}
	}
	last := filepath.Base(path)
	for _, parent := range s.directories(filepath.Dir(path)) {
		if dissect.HasTag(last) {
			found = append(found, s.list(parent).directories...)
		} else {
			found = append(found, filepath.Join(parent, last))
		}
	}
	return found
}

// candidates returns the files of a size that a path may stand for, the likeliest first.
func (s *redactedSearch) candidates(path string, size int64) (found []string) {
	name := filepath.Base(path)
	for _, dir := range s.directories(filepath.Dir(path)) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() == size {
			found = slices.Insert(found, 0, filepath.Join(dir, name))
		} else if dissect.HasTag(name) {
			found = append(found, s.list(dir).filesBySize[size]...)
		}
	}
	return found
}

// findRedacted reports whether some file that the entry's path may stand for has its content.
func (c *receiptChecker) findRedacted(e *ReceiptEntry, buffer []byte) bool {
	for _, place := range c.places(e.Path) {
		for _, path := range c.search.candidates(place, e.Size) {
			if found, err := hashFile(c.ctx, path, buffer); err == nil && strings.EqualFold(found.SHA256, e.SHA256) {
				return true
			}
		}
	}
	return false
}
