package archive

import (
	"errors"
	"io"
	"slices"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// A medium gives the bytes of a file or a stream by offset. Of a stream, only
// those are there that the last call of hold asked for.
type medium struct {
	name string

	file io.ReaderAt
	size int64

	stream io.Reader
	held   []byte
	heldAt int64
	ended  bool

	scratch []byte
}

func newMedium(in *pcapio.Input) *medium {
	if in.File() == nil {
		return &medium{name: in.Name(), stream: in}
	}
	return &medium{name: in.Name(), file: in.File(), size: in.Size()}
}

func (m *medium) damage(offset int64, cause string) error {
	return &pcapio.DamageError{Name: m.name, Offset: offset, Cause: cause}
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[*pcapio.DamageError](err)
	return damaged
}

const cutShort = "the archive ends too early"

// hold gets a stretch ready for read, and returns how much of it exists. It
// must not begin before the last one, nor after its end.
func (m *medium) hold(offset int64, size int) (exists int, err error) {
	if m.stream == nil {
		return int(min(int64(size), max(m.size-offset, 0))), nil
	}
	m.held, m.heldAt = slices.Delete(m.held, 0, int(offset-m.heldAt)), offset
	for len(m.held) < size && !m.ended {
		// Growing only as bytes arrive keeps a false size harmless.
		const leastStep = 64 << 10
		have := len(m.held)
		step := min(size-have, max(have, leastStep))
		m.held = slices.Grow(m.held, step)
		n, err := m.stream.Read(m.held[have : have+step])
		m.held, m.ended = m.held[:have+n], errors.Is(err, io.EOF)
		if err != nil && !m.ended {
			return 0, err
		}
	}
	return min(size, len(m.held)), nil
}

// read returns bytes that are held. They are valid until the next hold, or the
// next read with this buffer. Reads may run concurrently.
func (m *medium) read(offset int64, size int, buffer *[]byte) ([]byte, error) {
	if m.stream != nil {
		return m.held[offset-m.heldAt:][:size], nil
	}
	*buffer = resize(*buffer, size)
	return *buffer, m.readAt(*buffer, offset)
}

func (m *medium) readAt(buffer []byte, offset int64) error {
	n, err := m.file.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		err = pcapio.ErrShrunk
	}
	return fsys.Explain("read", m.name, err)
}

// peek returns as much of a stretch as exists, valid until the next call.
func (m *medium) peek(offset int64, size int) ([]byte, error) {
	exists, err := m.hold(offset, size)
	if err != nil {
		return nil, err
	}
	return m.read(offset, exists, &m.scratch)
}

// envelope returns the envelope at an offset, valid until the next call.
func (m *medium) envelope(offset int64) (envelope, error) {
	data, err := m.peek(offset, envelopeBytes)
	size := max(envelopeSize(data), envelopeBytes)
	if err == nil {
		data, err = m.peek(offset, size)
	}
	switch e, intact := openEnvelope(data); {
	case err != nil:
		return envelope{}, err
	case intact:
		return e, nil
	case len(data) < size:
		return envelope{}, m.damage(offset, cutShort)
	}
	return envelope{}, m.damage(offset, "a frame of the archive fails its checksum")
}

// resize returns a slice of this length with any content, in s if it fits.
func resize[T any](s []T, length int) []T {
	if length > cap(s) {
		return make([]T, length, length+length/8)
	}
	return s[:length]
}
