package pcapio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/capsplit/capsplit/internal/fsys"
)

// spooledBatchBytes is small because thousands of inputs may be spooled at once.
const spooledBatchBytes = 8 << 10

// A spool is a temporary file that holds whole captures, so that any number of
// them can be read at once with one descriptor and little memory.
type spool struct {
	file   *fsys.Scratch
	writer *bufio.Writer
	size   int64
	users  int
}

// store drains and closes a source, and returns one that yields the same.
func (s *spool) store(ctx context.Context, source Source) (Source, error) {
	if err := s.prepare(); err != nil {
		return nil, errors.Join(spoolError(err), source.Close())
	}
	stored := &spooled{spool: s, offset: s.size}
	stored.end = Guard(func() error { return s.copy(ctx, source, stored) })
	stored.closing = source.Close()
	if err := s.writer.Flush(); err != nil {
		return nil, spoolError(err)
	}
	stored.limit = s.size
	s.users++
	return stored, nil
}

func (s *spool) prepare() error {
	if s.file == nil {
		file, err := fsys.CreateScratch()
		if err != nil {
			return err
		}
		s.file, s.writer = file, bufio.NewWriterSize(nil, storedBufferBytes)
	}
	if s.users == 0 {
		s.size = 0
	}
	s.writer.Reset(io.NewOffsetWriter(s.file, s.size))
	return nil
}

func (s *spool) copy(ctx context.Context, source Source, stored *spooled) error {
	var batch Batch
	defer batch.Release()
	for {
		if err := source.Next(ctx, &batch); err != nil {
			return err
		}
		stored.skipped, stored.progress = stored.skipped+batch.Skipped, batch.Progress
		for part := range batch.parts() {
			if _, err := s.writer.Write(part); err != nil {
				return spoolError(err)
			}
			s.size += int64(len(part))
		}
		batch.Release()
	}
}

func (s *spool) close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

func spoolError(err error) error {
	return fmt.Errorf("merging more than %d inputs that overlap in time needs a temporary file (set %s to a place with room): %w", maxMergeOpen, fsys.TempVariable, err)
}

// A spooled is the Source for one capture in a spool.
type spooled struct {
	spool         *spool
	offset, limit int64
	parser        Parser
	buffer        []byte

	// What the original source reported.
	skipped      uint64
	progress     int64
	end, closing error
}

// Next reuses one buffer, since a merge releases each batch before the next.
func (s *spooled) Next(_ context.Context, batch *Batch) error {
	batch.reset()
	for {
		left := s.limit - s.offset
		if left < int64(max(s.parser.need, 1)) {
			return s.end
		}
		size := int(min(left, int64(max(spooledBatchBytes, s.parser.need))))
		if size > cap(s.buffer) || cap(s.buffer) > spooledBatchBytes {
			s.buffer = make([]byte, size)
		}
		if _, err := s.spool.file.ReadAt(s.buffer[:size], s.offset); err != nil {
			return spoolError(notEOF(err))
		}
		consumed, err := s.parser.Parse(s.buffer[:size], batch, maxBatchPackets)
		if consumed > 0 {
			s.offset += int64(consumed)
			batch.Skipped, batch.Progress, s.skipped = s.skipped, s.progress, 0
			return nil
		}
		if err != nil {
			return spoolError(err)
		}
	}
}

func (s *spooled) Close() error {
	s.spool.users--
	return s.closing
}
