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
	Earlier io.Reader
	// Remove, if set, deletes the file.
	Remove func() error
	// Reopen, if set, opens the same file once more, for reading and writing.
	Reopen func() (*os.File, error)
}

// A Single stores every bucket in one target.
type Single struct {
	Target
	Options
	codec  codec
	packed []byte
	// header is the one that the target begins with, once that is known.
	header        []byte
	begun, closed bool
	written       int64
}

// InOneFile returns a store that writes to target and closes it.
func InOneFile(target Target, o Options) *Single {
	return &Single{Target: target, Options: o, codec: newCodec(o.Compression)}
}

// Append implements Store.
func (s *Single) Append(_ *pool.File, data []byte, header int) (err error) {
	if s.begun || s.Earlier != nil {
		data = data[header:]
	} else {
		s.header = append(s.header[:0], data[:header]...)
	}
	if s.codec != nil {
		s.packed = s.packed[:0]
		if !s.begun {
			s.packed = append(s.packed, s.codec.opening()...)
		}
		if s.packed, err = s.codec.appendPiece(s.packed, data, !s.begun); err != nil {
			return writeError(s.Path, err)
		}
		data = s.packed
	}
	if err := s.write(data); err != nil {
		return err
	}
	s.begun = true
	return nil
}

func (s *Single) write(data []byte) error {
	written, err := s.File.Write(data)
	if err != nil {
		_ = truncateBy(s.File, written, nil) // a pipe or a device cannot be truncated
	} else {
		s.written += int64(written)
	}
	return writeError(s.Path, err)
}

// Forget implements Store.
func (s *Single) Forget(*pool.File) error { return nil }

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

// Begun implements Store.
func (s *Single) Begun(*pool.File) (bool, error) { return s.begun, nil }

// Written returns by how many bytes the file has grown.
func (s *Single) Written() int64 { return s.written }

// Files implements Store.
func (s *Single) Files() uint64 {
	if s.begun {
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
	if s.begun && s.codec != nil {
		err = s.write(s.codec.ending())
	}
	err = errors.Join(err, fsys.Explain("finish writing", s.Path, s.File.Close()))
	if !s.begun && s.Earlier == nil && s.Remove != nil {
		err = errors.Join(err, fsys.Explain("remove", s.Path, s.Remove()))
	}
	return err
}
