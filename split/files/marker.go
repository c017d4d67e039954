package files

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A marker is a file that stands beside the outputs until they are whole. The run holds a
// lock on it, which tells a live run from one that died. After a line for people, it may
// list the names of other markers that it stands for.
type marker struct {
	file *os.File
	// inherited is set if an earlier run had left it.
	inherited bool
}

const markerPrefix = ".capsplit-incomplete"

// IsMarker reports whether a file's name is that of an unfinished run's marker.
func IsMarker(name string) bool { return strings.HasPrefix(name, markerPrefix) }

// markerStem is a hash, so that it is short whatever the outputs are called.
func markerStem(family string) string {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], xxhash.Sum64String(family))
	return markerPrefix + "-" + hex.EncodeToString(hash[:])
}

func (s *Set) markerName() string {
	if s.Shard.Count == 0 {
		return markerStem(s.family())
	}
	return fmt.Sprintf("%s.%d-of-%d", markerStem(s.family()), s.Shard.Index, s.Shard.Count)
}

// sharesMarker reports whether a marker stands for some of the set's files. The marker of
// another shard does not, if both divide the buckets into the same number of shards.
func (s *Set) sharesMarker(name string) bool {
	if !IsMarker(name) || !strings.HasPrefix(name, markerStem(s.family())) {
		return false
	}
	return name == s.markerName() || !strings.HasSuffix(name, fmt.Sprintf("-of-%d", s.Shard.Count))
}

func busyError(dir, outputs string) error {
	return fmt.Errorf("another run is writing the outputs of %s in %s; wait for it to end, or choose another place", outputs, dir)
}

// inspectMarker reports whether a live run holds a marker, and which others it stands for.
func inspectMarker(path string) (live bool, others []string, err error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false, nil, nil //nolint:nilerr // it is gone, or no marker
	}
	file, err := os.OpenFile(path, os.O_RDONLY|fsys.NoFollow, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil, nil
	}
	if err == nil {
		defer file.Close()
		live, err = fsys.IsLocked(file)
		if errors.Is(err, fsys.ErrNoLocks) {
			err = nil
		}
		others = listedIn(file)
	}
	return live, others, fsys.Explain("tell whether another run holds", path, err)
}

func listedIn(file *os.File) (names []string) {
	for lines := bufio.NewScanner(io.NewSectionReader(file, 0, 1<<40)); lines.Scan(); {
		if name := lines.Text(); IsMarker(name) && !strings.ContainsAny(name, `/\`) {
			names = append(names, name)
		}
	}
	return names
}

// acquireMarker creates and locks a marker, or takes over a dead run's. It returns nil if a
// live run holds it.
func acquireMarker(path, outputs string) (*marker, error) {
	for replaced := false; ; {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|fsys.NoFollow, 0o666)
		if err != nil {
			return nil, err
		}
		lockErr := fsys.Lock(file)
		if errors.Is(lockErr, fsys.ErrLocked) {
			return nil, file.Close()
		}
		if lockErr != nil && !errors.Is(lockErr, fsys.ErrNoLocks) {
			return nil, errors.Join(&lockError{lockErr}, file.Close())
		}
		named, err := fsys.StillNamed(file)
		size, _ := file.Seek(0, io.SeekEnd)
		switch {
		case named && lockErr != nil && size > 0 && !replaced:
			// Without locks its run may be alive. It will find its marker replaced, and fail.
			replaced = true
			err = fsys.RemoveLocked(file)
		case named:
			if size == 0 {
				// Only the marker's name matters, so a full disk need not stop the run here.
				_, _ = file.WriteString(markerText(outputs))
			}
			return &marker{file, size > 0 || replaced}, nil
		default: // a run that was just ending removed this file before the lock was taken
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return nil, err
		}
	}
}

// A lockError is a failure to lock that is not due to another run.
type lockError struct{ cause error }

func (e *lockError) Error() string { return "its marker cannot be locked: " + e.cause.Error() }

func markerText(outputs string) string {
	return fmt.Sprintf("capsplit has not finished writing the outputs of %q.\n", outputs)
}

// createMarker makes a marker that no run holds, unless there is one.
func createMarker(path, outputs string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, _ = file.WriteString(markerText(outputs)) // only the marker's name matters
	return file.Close()
}

// list replaces the names that the marker stands for.
func (m *marker) list(outputs string, names []string) error {
	text := markerText(outputs)
	if len(names) > 0 {
		text += strings.Join(names, "\n") + "\n"
	}
	if _, err := m.file.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return m.file.Truncate(int64(len(text)))
}

// check fails if the marker has lost its name, since another run may then have had the outputs.
func (m *marker) check() error {
	if named, _ := fsys.StillNamed(m.file); !named {
		return &VanishedError{"the marker " + m.file.Name() + ", or its directory,"}
	}
	return nil
}

// release unlocks the marker, and removes it if the outputs are whole. If the marker has been
// removed meanwhile, it is put back where possible. Another run's marker is left alone.
func (m *marker) release(finished bool) error {
	path := m.file.Name()
	if err := m.check(); err != nil {
		_ = m.file.Close()
		_ = createMarker(path, "a run that failed")
		if !finished {
			return nil
		}
		return err
	}
	if finished {
		return fsys.Explain("remove", path, fsys.RemoveLocked(m.file))
	}
	return m.file.Close()
}
