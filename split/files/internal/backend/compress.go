package backend

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/capsplit/capsplit/pcapio"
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
	// appendPiece takes a framing that is at the start of data.
	appendPiece(dst, data []byte, framing pcapio.Framing) ([]byte, error)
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
type Compressor struct {
	codec   codec
	framing pcapio.Framing
	// held is the start of a record that the next piece completes.
	held []byte
}

// NewCompressor takes any compression but Plain.
func NewCompressor(c Compression) *Compressor { return &Compressor{codec: newCodec(c)} }

// Append appends the next piece of a file, which may end inside a record.
func (c *Compressor) Append(dst, piece []byte, first, last bool) (_ []byte, err error) {
	if first {
		dst = append(dst, c.codec.opening()...)
		c.framing, c.held = pcapio.Framing{}, c.held[:0]
		if pcapio.StartsCapture(piece) {
			c.framing = pcapio.NewFraming(piece, true)
		}
	}
	if len(c.held) > 0 {
		c.held = append(c.held, piece...)
		piece = c.held
	}
	framing := c.framing
	if last {
		dst, err = c.codec.appendPiece(dst, piece, framing)
		return append(dst, c.codec.ending()...), err
	}
	whole := c.framing.Pass(piece)
	if whole == 0 { // a record this large is not worth holding, so the rest goes unframed
		whole, c.framing = len(piece), pcapio.Framing{}
	}
	dst, err = c.codec.appendPiece(dst, piece[:whole], framing)
	c.held = append(c.held[:0], piece[whole:]...)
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

func (c *gzipCodec) appendPiece(dst, data []byte, _ pcapio.Framing) (_ []byte, err error) {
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
