package decompress

import (
	"bufio"
	"io"
	"sync"
)

// A position is a place in a Source, counted in bits, since a block of bzip2 may begin
// at any bit.
type position int64

func positionOf(offset int64) position { return position(8 * offset) }

// offset returns the offset of the byte that holds the position.
func (p position) offset() int64 { return int64(p / 8) }

// An input is a buffered read position in a Source.
type input struct {
	*bufio.Reader
	source   Source
	fetched  int64 // the offset of the end of the buffer
	usedBits int   // how many bits of the next byte are consumed
}

// spareBuffers saves allocating a buffer for each of many small inputs.
var spareBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferBytes) }}

func newInput(source Source) *input {
	in := &input{Reader: spareBuffers.Get().(*bufio.Reader), source: source}
	in.Reset(readerFunc(in.fetch))
	return in
}

// pageBytes divides the offsets at which reads from a file end. So a decoder can get
// the same pieces of the file wherever the input was moved before.
const pageBytes = 4096

func (in *input) fetch(buffer []byte) (int, error) {
	if beyond := int((in.fetched + int64(len(buffer))) % pageBytes); beyond < len(buffer) {
		buffer = buffer[:len(buffer)-beyond]
	}
	n, err := in.source.Stream.Read(buffer)
	in.fetched += int64(n)
	if in.source.Progress != nil {
		in.source.Progress.Store(in.fetched)
	}
	if err != nil && err != io.EOF {
		err = &sourceError{err}
	}
	return n, err
}

func (in *input) offset() int64 { return in.fetched - int64(in.Buffered()) }

func (in *input) position() position { return positionOf(in.offset()) + position(in.usedBits) }

// peekAtLeast returns all the bytes that are buffered, after waiting for a number of them.
func (in *input) peekAtLeast(size int) ([]byte, error) {
	_, err := in.Peek(size)
	buffered, _ := in.Peek(in.Buffered())
	return buffered, err
}

// moveTo moves to a position. Unless that is buffered, the source must be a regular file.
func (in *input) moveTo(to position) {
	if ahead := to.offset() - in.offset(); ahead >= 0 && ahead <= int64(in.Buffered()) {
		_, _ = in.Discard(int(ahead))
	} else {
		in.seek(to.offset())
	}
	in.usedBits = int(to % 8)
}

// seek starts a new reader at an offset. The source must be a regular file.
func (in *input) seek(offset int64) {
	in.source.Stream = in.source.From(offset)
	in.fetched, in.usedBits = offset, 0
	in.Reset(readerFunc(in.fetch))
}

// recycle returns the buffer to the pool. The input must not be used again.
func (in *input) recycle() {
	in.Reset(nil)
	spareBuffers.Put(in.Reader)
	in.Reader = nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }
