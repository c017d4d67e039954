// Package lzma2 decodes LZMA2, the compression inside the blocks of xz.
//
// The libraries for Go take longer than xz itself, because they branch on every bit,
// and they drop the content that lies shortly before a fault.
package lzma2

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
)

// LZMA2 is a series of chunks, each of which begins with a control byte:
//
//	end
//	plain | size - 1 | content
//	coded, with high bits of the content's size | size of content - 1 | size - 1 | properties | LZMA
const (
	controlEnd           = 0x00
	controlPlainAfresh   = 0x01 // empties the window
	controlPlain         = 0x02
	controlCoded         = 0x80
	controlNewModel      = 0xa0 // and all above
	controlNewProperties = 0xc0 // and all above; only these have the field
	controlCodedAfresh   = 0xe0 // and all above; empties the window

	maxChunkBytes = 64 << 10
	// stepBytes is the content that is decoded at a time, so that it is returned from the cache.
	stepBytes = 128 << 10
)

var (
	errHeader   = errors.New("invalid chunk header")
	errSize     = errors.New("a chunk does not end where its header says")
	errDistance = errors.New("a match lies before the start")
)

// A Reader decodes one stream at a time. Call Reset first.
type Reader struct {
	progress
	window window
	model  model
	coder  rangeDecoder
}

// progress is the part of a Reader that starts afresh with each stream.
type progress struct {
	source     *bufio.Reader
	windowSize int
	returned   int // the index in the window up to which Read has returned it
	err        error

	hasWindow, hasProperties bool

	// Of the present chunk:
	coded           bool
	contentLeft     int
	matchLeft       int
	stored, fetched int   // its size, and how much of that the coder has
	failure         error // why the coder gets no more
}

// Reset begins a stream, whose dictionary size must be a multiple of 16. The memory for
// that is taken by the first Read.
func (r *Reader) Reset(source *bufio.Reader, dictionarySize int) {
	r.progress = progress{source: source, windowSize: dictionarySize}
	r.window.written = 0
}

// Read returns all the content before a fault, and waits for input only when it has none.
// At io.EOF the source stands at the first byte after the stream.
func (r *Reader) Read(buffer []byte) (int, error) {
	for r.returned == r.window.written {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.advance()
	}
	n := copy(buffer, r.window.data[r.returned:r.window.written])
	r.returned += n
	return n, nil
}

func (r *Reader) advance() error {
	if r.contentLeft == 0 {
		return r.nextChunk()
	}
	w := &r.window
	if w.written == len(w.data) {
		w.written, w.wrapped, r.returned = 0, true, 0
	}
	end := min(w.written+min(r.contentLeft, stepBytes), len(w.data))
	var err error
	if r.coded {
		err = r.decodeUpTo(end)
	} else {
		var n int
		n, err = r.source.Read(w.data[w.written:end])
		w.written += n
	}
	r.contentLeft -= w.written - r.returned
	return notEOF(err)
}

// nextChunk checks the end of a chunk, and reads the header of the next.
func (r *Reader) nextChunk() error {
	if r.coded {
		if err := r.finishCoded(); err != nil {
			return err
		}
	}
	control, err := r.source.ReadByte()
	switch {
	case err != nil:
		return notEOF(err)
	case control == controlEnd:
		return io.EOF
	case control == controlPlainAfresh || control >= controlCodedAfresh:
		r.emptyWindow()
	case !r.hasWindow || control > controlPlain && control < controlCoded:
		return errHeader
	}
	r.coded = control >= controlCoded
	if r.contentLeft, err = r.readSize(); err != nil || !r.coded {
		return err
	}
	r.contentLeft += int(control&0x1f) << 16
	return r.beginCoded(control)
}

func (r *Reader) emptyWindow() {
	data := r.window.data
	if cap(data) < r.windowSize {
		data = make([]byte, r.windowSize)
	}
	r.window = window{data: data[:r.windowSize]}
	r.returned, r.hasWindow, r.hasProperties = 0, true, false
}

func (r *Reader) readSize() (int, error) {
	var field [2]byte
	_, err := io.ReadFull(r.source, field[:])
	return int(binary.BigEndian.Uint16(field[:])) + 1, notEOF(err)
}

func (r *Reader) beginCoded(control byte) (err error) {
	if r.stored, err = r.readSize(); err != nil {
		return err
	}
	if control >= controlNewProperties {
		field, err := r.source.ReadByte()
		if err != nil {
			return notEOF(err)
		}
		r.model.properties, r.hasProperties = parseProperties(field)
	}
	if !r.hasProperties || r.stored < rangeStartBytes {
		return errHeader
	}
	if control >= controlNewModel {
		r.model.reset()
	}
	c := &r.coder
	if r.fetched, err = io.ReadFull(r.source, c.in[:rangeStartBytes]); err != nil {
		return notEOF(err)
	}
	if c.in[0] != 0 {
		return errHeader
	}
	c.width, c.code, c.at = 1<<32-1, binary.BigEndian.Uint32(c.in[1:]), rangeStartBytes
	return nil
}

func (r *Reader) finishCoded() error {
	// A sound chunk has at most one byte left.
	if r.fetched == r.stored-1 {
		if r.fetch(); r.failure != nil {
			return notEOF(r.failure)
		}
	}
	r.coder.normalize()
	if r.matchLeft > 0 || r.coder.at != r.stored || r.coder.code != 0 {
		return errSize
	}
	return nil
}

// fetch gives the coder more of the chunk.
func (r *Reader) fetch() {
	if r.failure == nil {
		var n int
		n, r.failure = r.source.Read(r.coder.in[r.fetched:r.stored])
		r.fetched += n
	}
}

// decodeUpTo fills the window up to an index, or as far as the input at hand goes.
func (r *Reader) decodeUpTo(end int) error {
	c, w, m := &r.coder, &r.window, &r.model
	if r.fetched < r.stored && r.fetched-c.at < maxSymbolBytes && r.matchLeft == 0 {
		r.fetch()
	}
	// While more input may come, a symbol is begun only if all of it is at hand.
	lastStart := r.fetched
	if r.fetched < r.stored && r.failure == nil {
		lastStart -= maxSymbolBytes
	}
	for w.written < end {
		if r.matchLeft > 0 {
			length := min(r.matchLeft, end-w.written)
			w.repeat(m.recent[0], length)
			r.matchLeft -= length
			continue
		}
		if c.at > lastStart {
			break
		}
		before := w.written
		r.matchLeft = m.decodeSymbol(c, w)
		if c.at > r.fetched {
			w.written = before
			return cmp.Or(r.failure, errSize)
		}
		if r.matchLeft > 0 && !w.holds(m.recent[0]) {
			return errDistance
		}
	}
	return nil
}

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
