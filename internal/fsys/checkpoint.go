package fsys

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// A Checkpoint is the state of a file that is about to be appended to.
type Checkpoint struct {
	size     int64
	modified int64
	mode     fs.FileMode
	// header is a pcap file's, whose snap length an append may raise.
	header [24]byte
}

// BeginAppend records the state of an open file, and restricts its permissions to the
// readers of what will be added.
func BeginAppend(file *os.File, readers Readers) (c Checkpoint, err error) {
	info, err := file.Stat()
	if err != nil {
		return c, err
	}
	c.size = info.Size()
	c.modified = info.ModTime().UnixNano()
	c.mode = info.Mode().Perm()
	if _, err := file.ReadAt(c.header[:min(c.size, int64(len(c.header)))], 0); err != nil {
		return c, err
	}
	return c, readers.Restrict(file)
}

// Restore makes the file what it was.
func (c *Checkpoint) Restore(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return Explain("restore", path, err)
	}
	err = errors.Join(c.restore(file), file.Close())
	_ = os.Chtimes(path, time.Time{}, time.Unix(0, c.modified)) // only its owner may
	return Explain("restore", path, err)
}

func (c *Checkpoint) restore(file *os.File) error {
	now, err := BeginAppend(file, Readers{})
	if err == nil && now.size < c.size {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && now.size > c.size {
		err = file.Truncate(c.size)
	}
	if err == nil && now.header != c.header {
		_, err = file.WriteAt(c.header[:min(c.size, int64(len(c.header)))], 0)
	}
	if err == nil && now.mode != c.mode {
		err = file.Chmod(c.mode)
	}
	return err
}
