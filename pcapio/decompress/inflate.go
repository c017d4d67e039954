package decompress

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// This file decodes DEFLATE (RFC 1951). It accepts what compress/flate
// accepts, at a fraction of the CPU time, and never waits for input while it
// has bytes to return.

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

type inflatePhase uint8

const (
	atHeader inflatePhase = iota
	inStoredBlock
	inCodedBlock
)

// An inflater decodes one DEFLATE stream at a time, in about 140 KiB. Call Reset first.
type inflater struct {
	inflateState
	tables tables
	window [fullAt + slackBytes]byte
}

// inflateState is the part of an inflater that starts afresh with each stream.
type inflateState struct {
	source     *bufio.Reader
	usedBits   int // how many bits of the source's next byte are consumed
	phase      inflatePhase
	lastBlock  bool
	storedLeft int
	// window[:written] is the history, of which Read has returned [:returned].
	returned, written int
	err               error
}

// Reset begins a stream. When Read returns io.EOF, the source stands at the
// first byte after it.
func (r *inflater) Reset(source *bufio.Reader) { r.inflateState = inflateState{source: source} }

// Read returns all the content before a fault, and then a deflateError,
// io.ErrUnexpectedEOF or the source's own error.
func (r *inflater) Read(buffer []byte) (int, error) {
	for r.returned == r.written {
		if r.err != nil {
			return 0, r.err
		}
		r.advance()
	}
	n := copy(buffer, r.window[r.returned:r.written])
	r.returned += n
	return n, nil
}

// advance decodes what is buffered, and waits for more only if that gave nothing.
func (r *inflater) advance() {
	if r.written >= fullAt {
		r.written = copy(r.window[:], r.window[r.written-historyBytes:r.written])
		r.returned = r.written
	}
	buffered, _ := r.source.Peek(r.source.Buffered())
	in := bitReader{buffered, r.usedBits}
	err := r.decode(&in)
	_, _ = r.source.Discard(in.at / 8)
	r.usedBits = in.at % 8
	switch {
	case !errors.Is(err, errNeedInput):
		r.err = err
	case r.returned == r.written:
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

// decodeSymbols runs the fast loop, and then decodes the one symbol that it stopped at:
// the end of a block, a fault, or one in the last bytes of the input.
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

// A bitReader reads zeros past the end of its data, so that a caller can parse
// a whole item and then ask once whether it was all there.
type bitReader struct {
	data []byte
	at   int // in bits
}

func (b *bitReader) overrun() bool { return b.at > 8*len(b.data) }
func (b *bitReader) align()        { b.at = (b.at + 7) &^ 7 }

// peek returns at least 57 bits.
func (b *bitReader) peek() uint64 {
	rest := b.data[min(b.at>>3, len(b.data)):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.LittleEndian.Uint64(rest) >> (b.at & 7)
}

func (b *bitReader) take(count int) int {
	value := b.peek() & (1<<count - 1)
	b.at += count
	return int(value)
}

// symbol consumes a code with its extra bits, and returns what they stand for.
func (b *bitReader) symbol(table []entry, rootBits int) (entry, int) {
	bits := b.peek()
	e := table[bits&(1<<rootBits-1)]
	if e&isLink != 0 {
		bits >>= rootBits
		b.at += rootBits
		e = table[e.follow(bits)]
	}
	b.at += int(e.width())
	return e, e.value(bits)
}
