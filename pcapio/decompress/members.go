package decompress

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"sync"
)

// A memberFormat is a format that is a series of members. A member needs nothing that
// came before it but a streamHeader: it is a gzip member, a zstd frame, or a block of
// xz or bzip2.
type memberFormat struct {
	// find returns the first bit of a window at which a member seems to begin, or -1.
	// The window lies at the given offset of the file.
	find       func(window []byte, offset int64) int
	newFraming func() framing
	newDecoder func() memberDecoder
	spare      sync.Pool
}

// A streamHeader is the header of the xz or bzip2 stream that a block lies in.
type streamHeader string

// A framing reads and checks what lies around the members of one input.
type framing interface {
	// skipGap moves to the next member, from the start of the input or from the end
	// of the previous member. It returns io.EOF at the end of the input.
	skipGap(in *input, previous memberExtent) (streamHeader, error)
}

// plainGaps is the framing of a format in which the gaps say nothing about the members.
type plainGaps func(stored *bufio.Reader) error

func (skip plainGaps) skipGap(in *input, _ memberExtent) (streamHeader, error) {
	return "", skip(in.Reader)
}

// A memberDecoder reads one member at a time.
type memberDecoder interface {
	begin(in *input, stream streamHeader) (forecast, error)
	// Read returns io.EOF with the input just past a member that was sound.
	io.Reader
}

// A forecast says about how much memory decoding a member takes, and how large its
// content is. That is 0 if it is not known.
type forecast struct{ memory, content int }

// A memberExtent has the place of a member and the size of its content.
type memberExtent struct {
	start, end position
	content    int64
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
	framing framing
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

func newMemberReader(in *input, format *memberFormat) *memberReader {
	m := &memberReader{in: in, format: format, framing: format.newFraming(), decoder: format.decoder()}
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
	m.member.end = m.in.position()
	if m.ahead != nil {
		m.ahead.observe(m.member)
	}
	return n, nil
}

func (m *memberReader) nextMember() error {
	stream, err := m.framing.skipGap(m.in, m.member)
	if err != nil {
		return err
	}
	start := m.in.position()
	if m.ahead != nil {
		if member, content, ok := m.ahead.take(start, stream); ok {
			m.member, m.ready = member, content
			m.in.moveTo(member.end)
			return nil
		}
	}
	m.member, m.inMember = memberExtent{start: start}, true
	expected, err := m.decoder.begin(m.in, stream)
	if err == nil && m.ahead != nil {
		m.ahead.launchAfter(start, stream, expected)
	}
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
