package fsys

import (
	"cmp"
	"fmt"
	"os"
	"sync"
)

// This file keeps any number of growing byte sequences in one temporary file.
//
// The file is handed out in blocks, and is created only when a Log outgrows its
// first one. Where an open file can lose its name, not even a kill leaves it behind.

// blockSize is large enough for an efficient write, and stays in a core's cache.
const blockSize = 256 << 10

// A ScratchSpace is the file. It may be shared between goroutines.
type ScratchSpace struct {
	// Dir holds the file; empty means the temporary directory.
	Dir string

	mu   sync.Mutex
	file *Scratch
	end  int64
	free []int64
}

// allocate returns where a free block is.
func (s *ScratchSpace) allocate() (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = CreateScratchIn(s.Dir); err != nil {
			return 0, err
		}
	}
	if last := len(s.free) - 1; last >= 0 {
		offset, s.free = s.free[last], s.free[:last]
		return offset, nil
	}
	s.end += blockSize
	return s.end - blockSize, nil
}

func (s *ScratchSpace) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (%s names the place for it)", Explain(action+" a scratch file in", cmp.Or(s.Dir, os.TempDir()), err), TempVariable)
}

// Close removes the file.
func (s *ScratchSpace) Close() error {
	if s.file == nil {
		return nil
	}
	return s.explain("close", s.file.Close())
}

// A ScratchLog is a sequence of bytes that grows at its end. One goroutine writes it,
// and any number may read it afterwards.
type ScratchLog struct {
	space  *ScratchSpace
	blocks []int64
	tail   []byte
}

// NewLog returns an empty log.
func (s *ScratchSpace) NewLog() *ScratchLog { return &ScratchLog{space: s} }

// Size returns how many bytes have been written.
func (l *ScratchLog) Size() int64 { return int64(len(l.blocks))*blockSize + int64(len(l.tail)) }

// Write implements io.Writer.
func (l *ScratchLog) Write(data []byte) (written int, err error) {
	for written < len(data) {
		size := min(len(data)-written, blockSize-len(l.tail))
		block := data[written:][:size]
		if size < blockSize {
			l.tail = append(l.tail, block...)
			if len(l.tail) < blockSize {
				return len(data), nil
			}
			block, l.tail = l.tail, l.tail[:0]
		}
		offset, err := l.space.allocate()
		if err == nil {
			_, err = l.space.file.WriteAt(block, offset)
		}
		if err != nil {
			return written, l.space.explain("write", err)
		}
		l.blocks, written = append(l.blocks, offset), written+size
	}
	return written, nil
}

// ReadAt implements io.ReaderAt, for bytes that have been written.
func (l *ScratchLog) ReadAt(data []byte, offset int64) (read int, err error) {
	for read < len(data) {
		block, within := (offset+int64(read))/blockSize, (offset+int64(read))%blockSize
		if block == int64(len(l.blocks)) {
			return read + copy(data[read:], l.tail[within:][:len(data)-read]), nil
		}
		size, err := l.space.file.ReadAt(data[read:min(len(data), read+blockSize-int(within))], l.blocks[block]+within)
		read += size
		if err != nil {
			return read, l.space.explain("read", err)
		}
	}
	return read, nil
}

// Free empties the log, and lets others have its blocks.
func (l *ScratchLog) Free() {
	l.space.mu.Lock()
	defer l.space.mu.Unlock()
	l.space.free, l.blocks, l.tail = append(l.space.free, l.blocks...), nil, nil
}
