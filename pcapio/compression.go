package pcapio

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
)

const storedBufferBytes = 128 << 10

// A compression is a format that a capture may be wrapped in.
type compression struct {
	name, magic string
	open        func(*bufio.Reader) (io.Reader, error)
}

var compressions = [...]compression{
	{"gzip", "\x1f\x8b", func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{"bzip2", "BZh", func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
}

func sniffCompression(ctx context.Context, in *Input) (*compression, error) {
	head, err := in.Peek(ctx, magicBytes)
	for i := range compressions {
		if bytes.HasPrefix(head, []byte(compressions[i].magic)) {
			return &compressions[i], nil
		}
	}
	return nil, err
}

type decompressor struct {
	format *compression
	stored io.Reader
	plain  io.Reader
}

func (d *decompressor) Read(buffer []byte) (n int, err error) {
	if d.plain == nil {
		d.plain, err = d.format.open(bufio.NewReaderSize(d.stored, storedBufferBytes))
	}
	if err == nil {
		n, err = d.plain.Read(buffer)
	}
	if _, failed := errors.AsType[*readError](err); err == nil || failed || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, &DamageError{Cause: fmt.Sprintf("bad %s data: %v", d.format.name, err)}
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (c countingReader) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	c.count.Add(int64(n))
	return n, err
}

func compressionOf(head []byte) *compression {
	for i := range compressions {
		if bytes.HasPrefix(head, []byte(compressions[i].magic)) {
			return &compressions[i]
		}
	}
	return nil
}

func isArchive(head []byte) bool { return bytes.HasPrefix(head, []byte("\x5c\x2a\x4d\x18")) }
