package decompress

import (
	"bufio"
	"errors"
	"io"
)

// This file decodes DEFLATE (RFC 1951). It accepts what compress/flate
// accepts, at a fraction of the CPU time, and never waits for input while it
// has bytes to hand over.

const (
	historyBytes = 32 << 10
	// No symbol is begun at or past fullAt. The slack behind that takes a few
	// literals, the longest match, and the overshoot of a copy by words.
	fullAt     = historyBytes + 96<<10
	slackBytes = 512

	// minInflateBuffer is the least size of the input's buffer, which must hold
	// a whole block header.
	minInflateBuffer = 1024
)

// A deflateError says which rule of the format a stream breaks.
type deflateError string

func (e deflateError) Error() string { return string(e) }

// errNeedInput means that the next header or symbol is not all buffered. None
// of it has been consumed.
var errNeedInput = errors.New("more input is needed")

type phase uint8

const (
	atHeader phase = iota
	inStoredBlock
	inCodedBlock
)

// A inflater decodes one stream at a time, in about 140 KiB. Call Reset first.
type inflater struct {
	progress
	tables tables
	window [fullAt + slackBytes]byte
}

// progress is the part of a Reader that starts afresh with each stream.
type progress struct {
	source     *bufio.Reader
	usedBits   int // of the source's next byte
	phase      phase
	lastBlock  bool
	storedLeft int
	// window[:written] is the history, of which Read has returned [:handed].
	handed, written int
	err             error
}

// Reset begins a stream. When Read returns io.EOF, the source stands at the
// first byte after it.
func (r *inflater) Reset(source *bufio.Reader) { r.progress = progress{source: source} }

// Read returns all that precedes a fault, and then a CorruptError,
// io.ErrUnexpectedEOF or the source's own error.
func (r *inflater) Read(buffer []byte) (int, error) {
	for r.handed == r.written {
		if r.err != nil {
			return 0, r.err
		}
		r.advance()
	}
	n := copy(buffer, r.window[r.handed:r.written])
	r.handed += n
	return n, nil
}

// advance decodes what is buffered, and waits for more only if that gave nothing.
func (r *inflater) advance() {
	if r.written >= fullAt {
		r.written = copy(r.window[:], r.window[r.written-historyBytes:r.written])
		r.handed = r.written
	}
	buffered, _ := r.source.Peek(r.source.Buffered())
	in := bitReader{buffered, r.usedBits}
	err := r.decode(&in)
	_, _ = r.source.Discard(in.at / 8)
	r.usedBits = in.at % 8
	switch {
	case !errors.Is(err, errNeedInput):
		r.err = err
	case r.handed == r.written:
		_, r.err = r.source.Peek(r.source.Buffered() + 1)
		if errors.Is(r.err, io.EOF) {
			r.err = io.ErrUnexpectedEOF
		}
	}
}

// decode returns nil when the window is full.
func (r *inflater) decode(in *bitReader) (err error) {
	for err == nil && r.written < fullAt {
		switch {
		case r.phase == inCodedBlock:
			err = r.decodeSymbols(in)
		case r.phase == inStoredBlock:
			err = r.copyStored(in)
		case r.lastBlock:
			in.align()
			err = io.EOF
		default:
			err = r.beginBlock(in)
		}
	}
	return err
}

func (r *inflater) copyStored(in *bitReader) error {
	n := copy(r.window[r.written:min(r.written+r.storedLeft, fullAt)], in.data[in.at/8:])
	r.written += n
	r.storedLeft -= n
	in.at += 8 * n
	if r.storedLeft == 0 {
		r.phase = atHeader
	} else if n == 0 {
		return errNeedInput
	}
	return nil
}

// decodeSymbols leaves to decodeSymbol whatever the fast loop stops at: the end
// of a block, a fault, or the last bytes of the input.
func (r *inflater) decodeSymbols(in *bitReader) error {
	if len(in.data)-in.at/8 > 2*inputMargin {
		in.at, r.written = fastLoop(&r.tables, in.data, in.at, &r.window, r.written)
		if r.written >= fullAt {
			return nil
		}
	}
	ahead := *in
	err := r.decodeSymbol(&ahead)
	if ahead.overrun() {
		return errNeedInput
	}
	*in = ahead
	return err
}

// decodeSymbol changes nothing in r if it overruns the input.
func (r *inflater) decodeSymbol(in *bitReader) error {
	symbol, length := in.symbol(r.tables.literals[:], literalBits)
	switch {
	case in.overrun():
		return errNeedInput
	case symbol&isLiteral != 0:
		r.window[r.written] = byte(length)
		r.written++
		return nil
	case symbol&isEnd != 0:
		r.phase = atHeader
		return nil
	case symbol&isUnusual != 0:
		return deflateError("invalid literal or length code")
	}
	symbol, distance := in.symbol(r.tables.distances[:], distanceBits)
	switch {
	case in.overrun():
		return errNeedInput
	case symbol&isUnusual != 0:
		return deflateError("invalid distance code")
	case distance > r.written:
		return deflateError("a match lies before the start")
	}
	for range length {
		r.window[r.written] = r.window[r.written-distance]
		r.written++
	}
	return nil
}
