package fsys

import (
	"fmt"
	"io"
	"os"
)

// This file keeps a temporary copy of bytes that must be read again.

// A Spool is written at its end and read anywhere. It lies in memory while it is
// small, and otherwise in a file in the temporary directory. Reads may run
// concurrently with each other, but not with a write.
type Spool struct {
	purpose     string
	memoryBytes int

	file *Scratch
	// filed bytes are in the file, and tail follows them.
	filed int64
	tail  []byte
}

// NewSpool returns an empty spool that holds up to memoryBytes in memory. Purpose
// begins the sentence "… needs a temporary file".
func NewSpool(purpose string, memoryBytes int) *Spool {
	return &Spool{purpose: purpose, memoryBytes: memoryBytes}
}

// Size returns how many bytes have been written.
func (s *Spool) Size() int64 { return s.filed + int64(len(s.tail)) }

// Write implements io.Writer.
func (s *Spool) Write(data []byte) (int, error) {
	if len(s.tail)+len(data) > s.memoryBytes {
		if err := s.store(s.tail); err != nil {
			return 0, err
		}
		s.tail = s.tail[:0]
		if len(data) > s.memoryBytes {
			if err := s.store(data); err != nil {
				return 0, err
			}
			return len(data), nil
		}
	}
	s.tail = append(s.tail, data...)
	return len(data), nil
}

func (s *Spool) store(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = CreateScratch(); err != nil {
			return s.explain(err)
		}
	}
	if _, err := s.file.WriteAt(data, s.filed); err != nil {
		return s.explain(err)
	}
	s.filed += int64(len(data))
	return nil
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(buffer []byte, offset int64) (n int, err error) {
	if offset < s.filed {
		if n, err = s.file.ReadAt(buffer[:min(int64(len(buffer)), s.filed-offset)], offset); err != nil {
			return n, s.explain(err)
		}
	}
	if at := offset + int64(n) - s.filed; at >= 0 && at < int64(len(s.tail)) {
		n += copy(buffer[n:], s.tail[at:])
	}
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}

func (s *Spool) explain(err error) error {
	return fmt.Errorf("%s needs a temporary file in %s: %w; set %s to a directory with room for it",
		s.purpose, os.TempDir(), Cause(err), TempVariable)
}

// Close removes the copy, and leaves the spool empty.
func (s *Spool) Close() error {
	file := s.file
	s.file, s.filed, s.tail = nil, 0, nil
	if file == nil {
		return nil
	}
	return file.Close()
}
