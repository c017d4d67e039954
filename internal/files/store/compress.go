package store

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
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
	appendPiece(dst, data []byte) ([]byte, error)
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

func (c *gzipCodec) appendPiece(dst, data []byte) (_ []byte, err error) {
	out := bytes.NewBuffer(dst)
	if c.writer != nil {
		c.writer.Reset(out)
	} else if c.writer, err = gzip.NewWriterLevel(out, gzip.BestSpeed); err != nil {
		return nil, err
	}
	if _, err = c.writer.Write(data); err == nil {
		err = c.writer.Close()
	}
	return out.Bytes(), err
}

func (*gzipCodec) newReader(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

// zstdCodec makes all pieces blocks of one frame, since Wireshark 4.0 cannot
// open a file with several. Each piece is compressed as a frame and unwrapped.
// That is sound because a fresh frame's blocks refer to no earlier data or
// table, and this encoder uses no repeat offset that it did not set in the same
// block. A test holds the library to that.
type zstdCodec struct {
	encoder *zstd.Encoder
	frame   []byte
}

const (
	zstdWindow      = 1 << 20
	zstdBlockHeader = 3
	zstdLastBlock   = 1
	zstdRunBlock    = 1
)

// opening is a frame header with a 1 MiB window, and no size or checksum.
func (*zstdCodec) opening() []byte { return []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 10 << 3} }

// ending is an empty last block.
func (*zstdCodec) ending() []byte { return []byte{zstdLastBlock, 0, 0} }

func (c *zstdCodec) appendPiece(dst, data []byte) (_ []byte, err error) {
	if len(data) == 0 {
		return dst, nil
	}
	if c.encoder == nil {
		c.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false))
		if err != nil {
			return nil, err
		}
	}
	c.frame = c.encoder.EncodeAll(data, c.frame[:0])
	var header zstd.Header
	blocks, err := header.DecodeAndStrip(c.frame)
	if err != nil {
		return nil, fmt.Errorf("compressing: %w", err)
	}
	for block := blocks; len(block) > 0; {
		block[0] &^= zstdLastBlock
		size := (int(block[0]) | int(block[1])<<8 | int(block[2])<<16) >> 3
		if block[0]>>1&3 == zstdRunBlock {
			size = 1
		}
		block = block[zstdBlockHeader+size:]
	}
	return append(dst, blocks...), nil
}

func (*zstdCodec) newReader(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
