package archive

import (
	"errors"
	"io"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// A storage gives the bytes of a file or a stream by offset. Of a stream, only
// those are there that the last call of hold asked for.
type storage struct {
	name string

	file io.ReaderAt
	size int64

	stream io.Reader
	held   []byte
	heldAt int64
	ended  bool

	scratch []byte
}

func newStorage(in *pcapio.Input) *storage {
	if in.ReaderAt() == nil {
		return &storage{name: in.Name(), stream: in}
	}
	return &storage{name: in.Name(), file: in.ReaderAt(), size: in.Size()}
}

// keepStart serves later reads of a file's first bytes from memory. The caller must not change them.
func (s *storage) keepStart(start []byte) {
	s.file = &cachedStretch{ReaderAt: s.file, bytes: start}
}

// keepEnd reads the end of a file at once. That is where a writer puts all that
// every query needs, and over a network a read costs far more than its bytes.
func (s *storage) keepEnd() error {
	const least, most, share = 16 << 10, 1 << 20, 4096
	end := make([]byte, min(max(s.size/share, least), most, s.size))
	offset := s.size - int64(len(end))
	if err := s.readAt(end, offset); err != nil {
		return err
	}
	s.file = &cachedStretch{ReaderAt: s.file, bytes: end, offset: offset}
	return nil
}

// A cachedStretch is a file of which one stretch is in memory.
type cachedStretch struct {
	io.ReaderAt
	bytes  []byte
	offset int64
}

func (c *cachedStretch) ReadAt(buffer []byte, offset int64) (int, error) {
	if at := offset - c.offset; at >= 0 && at+int64(len(buffer)) <= int64(len(c.bytes)) {
		return copy(buffer, c.bytes[at:]), nil
	}
	return c.ReaderAt.ReadAt(buffer, offset)
}

func (s *storage) damage(offset int64, cause string) error {
	return &pcapio.DamageError{Name: s.name, Offset: offset, Cause: cause}
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[*pcapio.DamageError](err)
	return damaged
}

var errCutShort = errors.New("the archive ends too early")

// cutShortError is damage that also is errCutShort.
type cutShortError struct{ *pcapio.DamageError }

func (e cutShortError) Is(target error) bool { return target == errCutShort }
func (e cutShortError) Unwrap() error        { return e.DamageError }

func (s *storage) cutShort(offset int64) error {
	return cutShortError{&pcapio.DamageError{Name: s.name, Offset: offset, Cause: errCutShort.Error()}}
}

// hold gets a stretch ready for read, and returns how much of it exists. It
// must not begin before the last one, nor after its end.
func (s *storage) hold(offset int64, size int) (exists int, err error) {
	if s.stream == nil {
		return int(min(int64(size), max(s.size-offset, 0))), nil
	}
	s.held, s.heldAt = slices.Delete(s.held, 0, int(offset-s.heldAt)), offset
	for len(s.held) < size && !s.ended {
		// Growing only as bytes arrive keeps a false size harmless.
		const leastStep = 64 << 10
		have := len(s.held)
		step := min(size-have, max(have, leastStep))
		s.held = slices.Grow(s.held, step)
		n, err := s.stream.Read(s.held[have : have+step])
		s.held, s.ended = s.held[:have+n], errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			return 0, err
		}
	}
	return min(size, len(s.held)), nil
}

// read returns bytes that are held. They are valid until the next hold, or the
// next read with this buffer. Reads may run concurrently.
func (s *storage) read(offset int64, size int, buffer *[]byte) ([]byte, error) {
	if s.stream != nil {
		return s.held[offset-s.heldAt:][:size], nil
	}
	*buffer = resize(*buffer, size)
	return *buffer, s.readAt(*buffer, offset)
}

func (s *storage) readAt(buffer []byte, offset int64) error {
	n, err := s.file.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		err = pcapio.ErrShrunk
	}
	return fsys.Explain("read", s.name, err)
}

// peek returns as much of a stretch as exists, valid until the next call.
func (s *storage) peek(offset int64, size int) ([]byte, error) {
	exists, err := s.hold(offset, size)
	if err != nil {
		return nil, err
	}
	return s.read(offset, exists, &s.scratch)
}

// envelope returns the envelope at an offset, valid until the next call.
func (s *storage) envelope(offset int64) (envelope, error) {
	// Of a file, one read mostly gets it all. A stream may not have more yet.
	guess := envelopeBytes
	if s.stream == nil {
		guess = 2 << 10
	}
	data, err := s.peek(offset, guess)
	size := max(envelopeSize(data), envelopeBytes)
	if err == nil && len(data) < size {
		data, err = s.peek(offset, size)
	}
	switch e, intact := openEnvelope(data); {
	case err != nil:
		return envelope{}, err
	case intact:
		return e, nil
	case len(data) < size:
		return envelope{}, s.cutShort(offset)
	}
	return envelope{}, s.damage(offset, "a frame of the archive fails its checksum")
}

// resize returns a slice of this length with any content, in s if it fits.
func resize[T any](s []T, length int) []T {
	if length > cap(s) {
		return make([]T, length, length+length/8)
	}
	return s[:length]
}
