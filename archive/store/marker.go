package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A Limit is an amount of a capture, by size or by time. A field that is 0 sets no limit.
type Limit struct {
	Bytes int64         `json:"bytes"`
	Time  time.Duration `json:"nanoseconds"`
}

// settings is what a recorder leaves in the marker.
type settings struct {
	// Keep is the last recorder's budget, for those who describe the store.
	Keep Limit `json:"keep"`
	// Peak is the size of the store before a full disk made it delete early.
	Peak int64 `json:"peak_bytes,omitempty"`
	// LastLive is the number of the last archive that was begun from a stream. Even if
	// that is lost, its number is not used again, so that queries can tell of the loss.
	LastLive uint64 `json:"last_live,omitempty"`
}

// A marker is a store's lock and its settings. It is safe for concurrent use.
type marker struct {
	*os.File
	mu sync.Mutex
	// wanted differs from written after a write has failed.
	wanted, written settings
}

func errRecording(dir string) error {
	return fmt.Errorf("another recorder is writing to %s; stop that one, or record into another directory", dir)
}

// lockMarker locks a store's marker, until that is closed or the process dies.
func lockMarker(dir string, readers fsys.Readers) (m *marker, locked bool, err error) {
	path := filepath.Join(dir, markerFile)
	file, err := openRegularFor(readers, path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, false, fsys.Explain("create", path, err)
	}
	err = fsys.Lock(file)
	if err == nil || errors.Is(err, fsys.ErrNoLocks) {
		found := decodeSettings(file)
		return &marker{File: file, wanted: found, written: found}, err == nil, nil
	}
	file.Close()
	if errors.Is(err, fsys.ErrLocked) {
		return nil, false, errRecording(dir)
	}
	return nil, false, fsys.Explain("lock", path, err)
}

// update writes the settings if they change. It writes in place, which needs no room on a full disk.
func (m *marker) update(change func(*settings)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.wanted)
	if m.wanted == m.written {
		return nil
	}
	text, err := json.Marshal(m.wanted)
	if err == nil {
		_, err = m.WriteAt(append(text, '\n'), 0)
	}
	if err == nil {
		m.written = m.wanted
		err = m.Truncate(int64(len(text)) + 1)
	}
	return fsys.Explain("write", m.Name(), err)
}

// readSettings returns the zero settings if they are lost.
func readSettings(dir string) settings {
	file, err := openRegular(filepath.Join(dir, markerFile), os.O_RDONLY)
	if err != nil {
		return settings{}
	}
	defer file.Close()
	return decodeSettings(file)
}

func decodeSettings(file *os.File) (s settings) {
	const maxBytes = 4 << 10
	if json.NewDecoder(io.LimitReader(file, maxBytes)).Decode(&s) != nil {
		return settings{}
	}
	return s
}

// IsMarked reports whether a recorder has left its marker in a directory.
func IsMarked(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, markerFile))
	return err == nil
}

func isRecording(dir string) bool { return isLocked(filepath.Join(dir, markerFile)) }

func isLocked(path string) bool {
	file, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	locked, _ := fsys.IsLocked(file)
	return locked
}
