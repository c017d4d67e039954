package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A marker is a file that stands beside the outputs until they are whole. The
// run holds a lock on it, which tells a live run from one that died.
type marker struct{ file *os.File }

const markerPrefix = ".capsplit-incomplete"

// IsMarker reports whether a file's name is that of an unfinished run's marker.
func IsMarker(name string) bool { return strings.HasPrefix(name, markerPrefix) }

// markerStem is a hash, so that it is short whatever the outputs are called.
func markerStem(family string) string {
	return fmt.Sprintf("%s-%016x", markerPrefix, xxhash.Sum64String(family))
}

func (s *Set) markerName() string {
	if s.Shard.Count == 0 {
		return markerStem(s.family())
	}
	return fmt.Sprintf("%s.%d-of-%d", markerStem(s.family()), s.Shard.Index, s.Shard.Count)
}

// sharesMarker reports whether a marker stands for some of the set's files. Only
// the other shards of the same division are sure to have none of them.
func (s *Set) sharesMarker(name string) bool {
	if !IsMarker(name) || !strings.HasPrefix(name, markerStem(s.family())) {
		return false
	}
	return name == s.markerName() || !strings.HasSuffix(name, fmt.Sprintf("-of-%d", s.Shard.Count))
}

func busyError(dir, outputs string) error {
	return fmt.Errorf("another run is writing the outputs of %s in %s; wait for it to end, or choose another place", outputs, dir)
}

func markerIsLive(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.OpenFile(path, os.O_RDWR|fsys.NoFollow, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return !fsys.TryLock(file)
}

// raiseMarker creates and locks a marker, or takes over a dead run's. It returns
// nil if a live run holds it.
func raiseMarker(path, outputs string) (*marker, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|fsys.NoFollow, 0o666)
		if err != nil {
			return nil, err
		}
		if !fsys.TryLock(file) {
			return nil, file.Close()
		}
		named, err := fsys.StillNamed(file)
		if named {
			if size, _ := file.Seek(0, io.SeekEnd); size == 0 {
				// The name does the work, so a full disk need not stop the run here.
				_, _ = fmt.Fprintf(file, "capsplit has not finished writing the outputs of %q.\n", outputs)
			}
			return &marker{file}, nil
		}
		// A run that was just ending removed this file before the lock was taken.
		if closeErr := file.Close(); err != nil || closeErr != nil {
			return nil, errors.Join(err, closeErr)
		}
	}
}

// lower gives up the lock, and removes the marker if the outputs are whole.
func (m *marker) lower(finished bool) error {
	if finished {
		return fsys.Explain("remove", m.file.Name(), fsys.RemoveLocked(m.file))
	}
	return m.file.Close()
}
