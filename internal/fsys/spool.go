package fsys

import (
	"cmp"
	"io"
)

// A Spool is a sequence of bytes that is written at its end and read anywhere. Its last,
// partial block is in memory, and the others are in a ScratchSpace. Reads may run
// concurrently with each other, but not with a write.
type Spool struct {
	space     *ScratchSpace
	ownsSpace bool
	blockSize int64
	// blocks has the offsets of the whole blocks in the space, and tail follows them.
	blocks []int64
	tail   []byte
}

// NewSpool returns an empty spool with a space of its own, which it needs only from
// memoryBytes on. Purpose begins the sentence "… needs a temporary file".
func NewSpool(purpose string, memoryBytes int) *Spool {
	space := &ScratchSpace{purpose: purpose, blockSize: memoryBytes}
	s := space.NewSpool()
	s.ownsSpace = true
	return s
}

// NewSpool returns an empty spool in this space.
func (s *ScratchSpace) NewSpool() *Spool {
	return &Spool{space: s, blockSize: int64(cmp.Or(s.blockSize, defaultBlockSize))}
}

// Size returns how many bytes have been written.
func (s *Spool) Size() int64 { return s.filedBytes() + int64(len(s.tail)) }

func (s *Spool) filedBytes() int64 { return int64(len(s.blocks)) * s.blockSize }

// Write implements io.Writer.
func (s *Spool) Write(data []byte) (written int, err error) {
	for {
		rest := data[written:]
		room := int(s.blockSize) - len(s.tail)
		if len(rest) < room {
			s.tail = append(s.tail, rest...)
			return len(data), nil
		}
		block := rest[:room]
		if len(s.tail) > 0 {
			// The tail keeps its length until the write has succeeded.
			block = append(s.tail, block...)
			s.tail = block[:len(s.tail)]
		}
		offset, err := s.space.writeBlock(block)
		if err != nil {
			return written, err
		}
		s.blocks = append(s.blocks, offset)
		s.tail = s.tail[:0]
		written += room
	}
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(data []byte, offset int64) (read int, err error) {
	for read < len(data) && offset < s.filedBytes() {
		block := offset / s.blockSize
		within := offset % s.blockSize
		size := min(len(data)-read, int(s.blockSize-within))
		n, err := s.space.file.ReadAt(data[read:read+size], s.blocks[block]+within)
		read += n
		if err != nil {
			return read, s.space.explain(err)
		}
		offset += int64(n)
	}
	if at := offset - s.filedBytes(); at >= 0 && at < int64(len(s.tail)) {
		read += copy(data[read:], s.tail[at:])
	}
	if read < len(data) {
		return read, io.EOF
	}
	return read, nil
}

// Close empties the spool and frees its blocks. It can fail only for a spool that has a
// space of its own.
func (s *Spool) Close() error {
	s.space.release(s.blocks)
	s.blocks, s.tail = nil, nil
	if !s.ownsSpace {
		return nil
	}
	used := s.space
	s.space = &ScratchSpace{purpose: used.purpose, blockSize: used.blockSize}
	return used.Close()
}
