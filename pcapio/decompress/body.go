package decompress

import (
	"bufio"
	"errors"
	"io"
)

// BodyBufferBytes is the least size of the buffer that a BodyInflater reads from.
const BodyBufferBytes = bufferBytes

// A BodyInflater decodes many small streams, such as HTTP bodies, one after another in
// the same memory. Each reader that it returns ends the one before. The zero value is ready.
type BodyInflater struct{ member gzipDecoder }

// Deflate returns the content of a raw DEFLATE stream.
func (z *BodyInflater) Deflate(stored *bufio.Reader) io.Reader {
	z.member.inflater.Reset(stored)
	return &z.member.inflater
}

// Gzip returns the content of all the members of a gzip stream.
func (z *BodyInflater) Gzip(stored *bufio.Reader) io.Reader {
	end := z.member.open(stored)
	return readerFunc(func(buffer []byte) (n int, err error) {
		if end != nil {
			return 0, end
		}
		if n, end = z.member.Read(buffer); errors.Is(end, io.EOF) {
			end = z.member.open(stored)
		}
		return n, end
	})
}
