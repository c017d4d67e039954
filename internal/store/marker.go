package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A Limit is an amount of a capture, by size or by time. A field that is 0 sets no limit.
type Limit struct {
	Bytes int64         `json:"bytes"`
	Time  time.Duration `json:"nanoseconds"`
}

// settings is what the marker says of the last recorder, for those who describe the store.
type settings struct {
	Keep Limit `json:"keep"`
}

func errRecording(dir string) error {
	return fmt.Errorf("another recorder is writing to %s; stop that one, or record into another directory", dir)
}

// claim locks a store's marker, until that is closed or the process dies.
func claim(dir string) (marker *os.File, locked bool, err error) {
	// A reader that asks whether the file is locked holds the lock for an instant.
	const tries, pause = 20, 5 * time.Millisecond
	path := filepath.Join(dir, markerFile)
	if marker, err = openRegular(path, os.O_RDWR|os.O_CREATE); err != nil {
		return nil, false, fsys.Explain("create", path, err)
	}
	err = fsys.Lock(marker)
	for try := 1; try < tries && errors.Is(err, fsys.ErrLocked); try++ {
		time.Sleep(pause)
		err = fsys.Lock(marker)
	}
	if err == nil || errors.Is(err, fsys.ErrNoLocks) {
		return marker, err == nil, nil
	}
	if marker.Close(); errors.Is(err, fsys.ErrLocked) {
		return nil, false, errRecording(dir)
	}
	return nil, false, fsys.Explain("lock", path, err)
}

func writeSettings(marker *os.File, s settings) error {
	text, err := json.Marshal(s)
	if err == nil {
		_, err = marker.WriteAt(append(text, '\n'), 0)
	}
	if err == nil {
		err = marker.Truncate(int64(len(text)) + 1)
	}
	return fsys.Explain("write", marker.Name(), err)
}

// readSettings returns the zero settings if they are lost.
func readSettings(dir string) (s settings) {
	const maxBytes = 4 << 10
	if marker, err := openRegular(filepath.Join(dir, markerFile), os.O_RDONLY); err == nil {
		defer marker.Close()
		if json.NewDecoder(io.LimitReader(marker, maxBytes)).Decode(&s) != nil {
			return settings{}
		}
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
