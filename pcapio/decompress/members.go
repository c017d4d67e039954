package decompress

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"sync"
)

// A memberDecoder reads one member at a time: a gzip member or a zstd frame,
// which needs nothing that came before it.
type memberDecoder interface {
	// skipGap passes what may lie between members. It returns io.EOF at the end
	// of the input.
	skipGap(stored *bufio.Reader) error
	// begin starts on a member, and returns about how much memory Read will take.
	begin(stored *bufio.Reader) (memory int, err error)
	// Read returns io.EOF with the input just past a member that was sound.
	io.Reader
}

// A memberFormat is a format that is a series of members.
type memberFormat struct {
	magic      string
	newDecoder func() memberDecoder
	spare      sync.Pool
}

func (f *memberFormat) decoder() memberDecoder {
	if decoder, ok := f.spare.Get().(memberDecoder); ok {
		return decoder
	}
	return f.newDecoder()
}

// A memberReader decodes members one after another, but takes their content from a
// lookahead where that has it. A lookahead never reports a fault, so errors are the same
// with and without one.
type memberReader struct {
	in      *input
	format  *memberFormat
	decoder memberDecoder

	inMember bool
	member   memberExtent
	ready    []byte // content from ahead that Read has not returned yet

	// ahead is nil for a stream. Close takes mu, which Read holds only on a
	// regular file, where it never waits for long.
	ahead  *lookahead
	mu     sync.Mutex
	closed bool
}

// A memberExtent has the offsets of a member, the size of its content, and the memory
// that decoding it takes.
type memberExtent struct {
	start, end, content int64
	memory              int
}

func newMemberReader(in *input, format *memberFormat) *memberReader {
	m := &memberReader{in: in, format: format, decoder: format.decoder()}
	if in.source.From != nil {
		m.ahead = &lookahead{source: in.source, format: format}
	}
	return m
}

// Read must not be called again after an error.
func (m *memberReader) Read(buffer []byte) (n int, err error) {
	if m.ahead != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.closed {
			return 0, &sourceError{fs.ErrClosed}
		}
	}
	for n == 0 && err == nil && len(buffer) > 0 {
		switch {
		case len(m.ready) > 0:
			n = copy(buffer, m.ready)
			m.ready = m.ready[n:]
		case m.inMember:
			n, err = m.readMember(buffer)
		default:
			err = m.nextMember()
		}
	}
	if err != nil && m.ahead != nil {
		m.ahead.stop()
	}
	if errors.Is(err, io.EOF) {
		m.format.spare.Put(m.decoder)
		m.decoder = nil
	}
	return n, err
}

func (m *memberReader) readMember(buffer []byte) (int, error) {
	n, err := m.decoder.Read(buffer)
	m.member.content += int64(n)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	m.inMember = false
	m.member.end = m.in.offset()
	if m.ahead != nil {
		m.ahead.observe(m.member)
	}
	return n, nil
}

func (m *memberReader) nextMember() (err error) {
	if err := m.decoder.skipGap(m.in.Reader); err != nil {
		return err
	}
	m.member = memberExtent{start: m.in.offset()}
	if m.ahead != nil {
		if content, end, ok := m.ahead.take(m.member.start); ok {
			m.ready = content
			m.in.seek(end)
			return nil
		}
	}
	m.inMember = true
	m.member.memory, err = m.decoder.begin(m.in.Reader)
	return notEOF(err)
}

func (m *memberReader) Close() error {
	if m.ahead != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.closed = true
		m.ahead.stop()
	}
	return nil
}
