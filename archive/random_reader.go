package archive

import (
	"errors"
	"io"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// A randomReader reads a file or a stream by offset. Of a stream, it has only the bytes
// that the last call of hold asked for.
type randomReader struct {
	name string

	// These are set for a file.
	file io.ReaderAt
	size int64

	// These are set for a stream. held begins at the offset heldAt.
	stream io.Reader
	held   []byte
	heldAt int64
	ended  bool

	scratch []byte
}

func newRandomReader(in *pcapio.Input) *randomReader {
	if in.ReaderAt() == nil {
		return &randomReader{name: in.Name(), stream: in}
	}
	return &randomReader{name: in.Name(), file: in.ReaderAt(), size: in.Size()}
}

// keepStart serves later reads of a file's first bytes from memory. The caller must not change them.
func (r *randomReader) keepStart(start []byte) {
	r.file = &cachedRange{ReaderAt: r.file, bytes: start}
}

// keepEnd reads the end of a file into memory. A writer puts there all that every query
// needs, and over a network one large read is much cheaper than several small ones.
func (r *randomReader) keepEnd() error {
	const least, most, share = 16 << 10, 1 << 20, 4096
	end := make([]byte, min(max(r.size/share, least), most, r.size))
	offset := r.size - int64(len(end))
	if err := r.readAt(end, offset); err != nil {
		return err
	}
	r.file = &cachedRange{ReaderAt: r.file, bytes: end, offset: offset}
	return nil
}

// A cachedRange is a file of which one stretch is in memory.
type cachedRange struct {
	io.ReaderAt
	bytes  []byte
	offset int64
}

func (c *cachedRange) ReadAt(buffer []byte, offset int64) (int, error) {
	if at := offset - c.offset; at >= 0 && at+int64(len(buffer)) <= int64(len(c.bytes)) {
		return copy(buffer, c.bytes[at:]), nil
	}
	return c.ReaderAt.ReadAt(buffer, offset)
}

func (r *randomReader) damage(offset int64, cause string) error {
	return &pcapio.DamageError{Name: r.name, Offset: offset, Cause: cause}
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

func (r *randomReader) cutShort(offset int64) error {
	return cutShortError{&pcapio.DamageError{Name: r.name, Offset: offset, Cause: errCutShort.Error()}}
}

// hold prepares a range for read, and returns how much of it exists. In a stream, the
// range must begin within the previous one or at its end.
func (r *randomReader) hold(offset int64, size int) (exists int, err error) {
	if r.stream == nil {
		return int(min(int64(size), max(r.size-offset, 0))), nil
	}
	r.held = slices.Delete(r.held, 0, int(offset-r.heldAt))
	r.heldAt = offset
	for len(r.held) < size && !r.ended {
		// Growing only as bytes arrive keeps a false size harmless.
		const leastStep = 64 << 10
		have := len(r.held)
		step := min(size-have, max(have, leastStep))
		r.held = slices.Grow(r.held, step)
		n, err := r.stream.Read(r.held[have : have+step])
		r.held = r.held[:have+n]
		r.ended = errors.Is(err, io.EOF)
		if err != nil && !r.ended {
			return 0, err
		}
	}
	return min(size, len(r.held)), nil
}

// read returns bytes that are held. They are valid until the next hold, or the
// next read with this buffer. Reads may run concurrently.
func (r *randomReader) read(offset int64, size int, buffer *[]byte) ([]byte, error) {
	if r.stream != nil {
		return r.held[offset-r.heldAt:][:size], nil
	}
	*buffer = resize(*buffer, size)
	return *buffer, r.readAt(*buffer, offset)
}

func (r *randomReader) readAt(buffer []byte, offset int64) error {
	n, err := r.file.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		err = pcapio.ErrShrunk
	}
	return fsys.Explain("read", r.name, err)
}

// peek returns as much of a stretch as exists, valid until the next call.
func (r *randomReader) peek(offset int64, size int) ([]byte, error) {
	exists, err := r.hold(offset, size)
	if err != nil {
		return nil, err
	}
	return r.read(offset, exists, &r.scratch)
}

// envelope returns the envelope at an offset, valid until the next call.
func (r *randomReader) envelope(offset int64) (envelope, error) {
	// Of a file, one read mostly gets it all. A stream may not have more yet.
	guess := envelopeBytes
	if r.stream == nil {
		guess = 2 << 10
	}
	data, err := r.peek(offset, guess)
	size := max(envelopeSize(data), envelopeBytes)
	if err == nil && len(data) < size {
		data, err = r.peek(offset, size)
	}
	e, intact := parseEnvelope(data)
	switch {
	case err != nil:
		return envelope{}, err
	case intact:
		return e, nil
	case len(data) < size:
		return envelope{}, r.cutShort(offset)
	}
	return envelope{}, r.damage(offset, "a frame of the archive fails its checksum")
}

// resize returns a slice of this length with any content, in s if it fits.
func resize[T any](s []T, length int) []T {
	if length > cap(s) {
		return make([]T, length, length+length/8)
	}
	return s[:length]
}
