package fsys

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
)

// A scratchFile is a temporary file that is removed when it is closed.
type scratchFile struct {
	*os.File
	named bool
}

// createScratch removes the file's name at once if the system allows that, so that not
// even a killed run leaves it behind.
func createScratch(dir string) (*scratchFile, error) {
	file, err := os.CreateTemp(dir, "capsplit-scratch-")
	if err != nil {
		return nil, err
	}
	return &scratchFile{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Close closes and removes the file.
func (s *scratchFile) Close() error {
	err := s.File.Close()
	if s.named {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}

// defaultBlockSize is large enough for an efficient write, and stays in a core's cache.
const defaultBlockSize = 256 << 10

// A ScratchSpace is one temporary file that any number of spools share, in blocks of equal
// size. The file is created when the first block is needed. The zero value is ready, and
// goroutines may share it.
type ScratchSpace struct {
	// Dir holds the file; empty means the temporary directory.
	Dir string

	// purpose and blockSize have defaults if they are zero.
	purpose   string
	blockSize int

	mu   sync.Mutex
	file *scratchFile
	end  int64
	free []int64
}

// writeBlock stores a block, and returns its offset in the file.
func (s *ScratchSpace) writeBlock(block []byte) (offset int64, err error) {
	offset, err = s.allocate(len(block))
	if err == nil {
		_, err = s.file.WriteAt(block, offset)
	}
	return offset, s.explain(err)
}

func (s *ScratchSpace) allocate(size int) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = createScratch(s.Dir); err != nil {
			return 0, err
		}
	}
	if last := len(s.free) - 1; last >= 0 {
		offset = s.free[last]
		s.free = s.free[:last]
		return offset, nil
	}
	offset = s.end
	s.end += int64(size)
	return offset, nil
}

func (s *ScratchSpace) release(blocks []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, blocks...)
}

func (s *ScratchSpace) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s needs a temporary file in %s: %w; set %s to a directory with room for scratch files",
		cmp.Or(s.purpose, "this run"), cmp.Or(s.Dir, os.TempDir()), Cause(err), TempVariable)
}

// Close removes the file. No spool may be read afterwards.
func (s *ScratchSpace) Close() error {
	if s.file == nil {
		return nil
	}
	return s.explain(s.file.Close())
}
