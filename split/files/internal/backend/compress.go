package backend

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Compression is how a store's files are compressed.
type Compression uint8

// The compressions.
const (
	Plain Compression = iota
	Gzip
	Zstd
)

// A codec compresses a file a piece at a time, with no state for each file. A
// run's part of a file is the opening, any number of pieces, and the ending.
type codec interface {
	opening() []byte
	ending() []byte
	appendPiece(dst, data []byte, first bool) ([]byte, error)
	newReader(r io.Reader) (io.ReadCloser, error)
}

// newCodec returns nil for Plain.
func newCodec(c Compression) codec {
	switch c {
	case Gzip:
		return &gzipCodec{}
	case Zstd:
		return &zstdCodec{}
	}
	return nil
}

// A Compressor makes the bytes that a store would, of one file at a time.
type Compressor struct{ codec codec }

// NewCompressor takes any compression but Plain.
func NewCompressor(c Compression) Compressor { return Compressor{newCodec(c)} }

// Append appends the next piece of a file.
func (c Compressor) Append(dst, piece []byte, first, last bool) (_ []byte, err error) {
	if first {
		dst = append(dst, c.codec.opening()...)
	}
	dst, err = c.codec.appendPiece(dst, piece, first)
	if last {
		dst = append(dst, c.codec.ending()...)
	}
	return dst, err
}

// readHead returns the first size bytes that r holds.
func readHead(r io.Reader, c codec, size int) ([]byte, error) {
	if c != nil {
		plain, err := c.newReader(r)
		if err != nil {
			return nil, err
		}
		defer plain.Close()
		r = plain
	}
	head := make([]byte, size)
	_, err := io.ReadFull(r, head)
	return head, err
}

// gzipCodec makes each piece a member of its own.
type gzipCodec struct{ writer *gzip.Writer }

func (*gzipCodec) opening() []byte { return nil }
func (*gzipCodec) ending() []byte  { return nil }

func (c *gzipCodec) appendPiece(dst, data []byte, _ bool) (_ []byte, err error) {
	out := bytes.NewBuffer(dst)
	if c.writer != nil {
		c.writer.Reset(out)
	} else if c.writer, err = gzip.NewWriterLevel(out, gzip.BestSpeed); err != nil {
		return nil, err
	}
	_, err = c.writer.Write(data)
	if err == nil {
		err = c.writer.Close()
	}
	return out.Bytes(), err
}

func (*gzipCodec) newReader(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
