package store

import (
	"errors"
	"io"

	"github.com/capsplit/capsplit/internal/files/pool"
	"github.com/capsplit/capsplit/internal/fsys"
)

// A Target is one open output, which may be a pipe.
type Target struct {
	File fsys.File
	Path string
	// Earlier reads what the file held before; nil if it was empty.
	Earlier io.Reader
	// Remove, if set, deletes the file.
	Remove func() error
}

// single stores every bucket in one target.
type single struct {
	Target
	Options
	codec  codec
	packed []byte
	// header is the one that the target begins with, once that is known.
	header        []byte
	begun, closed bool
}

// InOneFile returns a store that writes to target and closes it.
func InOneFile(target Target, o Options) Store {
	return &single{Target: target, Options: o, codec: newCodec(o.Compression)}
}

func (s *single) Append(_ *pool.File, data []byte, header int) (err error) {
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
		if s.packed, err = s.codec.appendPiece(s.packed, data); err != nil {
			return writeError(s.Path, err)
		}
		data = s.packed
	}
	if err = s.write(data); err == nil {
		s.begun = true
	}
	return err
}

func (s *single) write(data []byte) error {
	written, err := s.File.Write(data)
	if err != nil {
		_ = takeBack(s.File, written, nil) // a pipe or a device cannot be taken back
	}
	return writeError(s.Path, err)
}

func (s *single) Forget(*pool.File) error { return nil }

func (s *single) Head(_ *pool.File, size int) (_ []byte, err error) {
	if s.header == nil && s.Earlier != nil {
		s.header, err = readHead(s.Earlier, s.codec, size)
	}
	return s.header, fsys.Explain("read", s.Path, err)
}

func (s *single) Begun(*pool.File) (bool, error) { return s.begun, nil }

func (s *single) Files() uint64 {
	if s.begun {
		return 1
	}
	return 0
}

func (s *single) Close() (err error) {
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
