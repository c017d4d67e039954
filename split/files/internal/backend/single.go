package backend

import (
	"errors"
	"io"
	"os"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// A Target is one open output, which may be a pipe.
type Target struct {
	File fsys.File
	Path string
	// Earlier reads what the file held before; nil if it was empty.
	Earlier *io.SectionReader
	// Remove, if set, deletes the file.
	Remove func() error
	// Reopen, if set, opens the same file once more, for reading and writing.
	Reopen func() (*os.File, error)
}

// A Single stores every bucket in one target.
type Single struct {
	Target
	Options
	// codec and compressor are nil for a plain file. The compressor holds data back until Forget.
	codec      codec
	compressor *parallelCompressor
	// header is the one that the target begins with, once that is known.
	header []byte
	// begun is set by the first Append, and stored by the first write.
	begun, stored, closed bool
	written               int64
}

// InOneFile returns a store that writes to target and closes it.
func InOneFile(target Target, o Options) *Single {
	s := &Single{Target: target, Options: o, codec: newCodec(o.Compression)}
	if s.codec != nil {
		s.compressor = &parallelCompressor{compression: o.Compression, write: s.write}
	}
	return s
}

// Append implements Store.
func (s *Single) Append(file *pool.File, data []byte, header int) error {
	if s.begun || s.Earlier != nil {
		data = data[header:]
	} else {
		s.header = append(s.header[:0], data[:header]...)
	}
	first := !s.begun
	s.begun = true
	if s.compressor == nil {
		return s.write(data)
	}
	if first {
		s.compressor.begin(s.framing(file, s.Earlier == nil))
	}
	return s.compressor.add(data)
}

func (s *Single) write(data []byte) error {
	written, err := s.File.Write(data)
	if err != nil {
		_ = truncateBy(s.File, written, nil) // a pipe or a device cannot be truncated
	} else {
		s.written += int64(written)
		s.stored = true
	}
	return writeError(s.Path, err)
}

// Forget implements Store. A pool drops its only file when it is flushed, so all that was
// appended is written by the time that this returns.
func (s *Single) Forget(*pool.File) error {
	if s.compressor == nil {
		return nil
	}
	return s.compressor.flush()
}

// Head implements Store.
func (s *Single) Head(_ *pool.File, size int) (_ []byte, err error) {
	if s.header == nil && s.Earlier != nil {
		s.header, err = readHead(s.Earlier, s.codec, size)
	}
	return s.header, fsys.Explain("read", s.Path, err)
}

// Editable implements Store.
func (s *Single) Editable() bool { return s.codec == nil && s.Reopen != nil }

// ReplaceHeader implements Store.
func (s *Single) ReplaceHeader(_ *pool.File, header []byte) error {
	if !s.begun && s.Earlier == nil {
		return nil
	}
	s.header = append(s.header[:0], header...)
	return s.Edit(func(file *os.File) error {
		_, err := file.WriteAt(header, 0)
		return err
	})
}

// Edit changes what has been written to an Editable store, but not its size.
func (s *Single) Edit(edit func(*os.File) error) error {
	file, err := s.Reopen()
	if err == nil {
		err = errors.Join(edit(file), file.Close())
	}
	return fsys.Explain("change the header of", s.Path, err)
}

// JoinFrames continues an earlier run's zstd frame with this run's. It is called after Close,
// once the append will not be undone.
func (s *Single) JoinFrames() error {
	if s.Compression != Zstd || s.Earlier == nil || !s.stored || s.Reopen == nil {
		return nil
	}
	return joinFrames(s.Path, s.Reopen, s.Earlier.Size())
}

// Begun implements Store.
func (s *Single) Begun(*pool.File) (bool, error) { return s.begun, nil }

// Written returns by how many bytes the file has grown.
func (s *Single) Written() int64 { return s.written }

// Files implements Store.
func (s *Single) Files() uint64 {
	if s.stored {
		return 1
	}
	return 0
}

// Close implements Store.
func (s *Single) Close() (err error) {
	if s.closed {
		return nil
	}
	s.closed = true
	err = s.Forget(nil)
	if s.stored && s.codec != nil {
		err = errors.Join(err, s.write(s.codec.ending()))
	}
	err = errors.Join(err, fsys.Explain("finish writing", s.Path, s.File.Close()))
	if !s.stored && s.Earlier == nil && s.Remove != nil {
		err = errors.Join(err, fsys.Explain("remove", s.Path, s.Remove()))
	}
	return err
}
