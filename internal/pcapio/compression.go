package pcapio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

const (
	maxWindowBytes    = 128 << 20
	storedBufferBytes = 128 << 10
)

var errWindowLimit = fmt.Errorf("its compression window is over the limit of %d MiB; pipe it through its own decompressor instead", maxWindowBytes>>20)

// A compression is a format that a capture may be wrapped in.
type compression struct {
	name, magic string
	// decode returns the content of all members. It reads nothing yet.
	decode func(stored *bufio.Reader) io.Reader
}

var compressions = [...]compression{
	{"gzip", gzipMagic, decodeGzip},
	{"zstd", zstdMagic, decodeZstd},
	{"lz4", "\x04\x22\x4d\x18", decodeLZ4},
	{"lz4", "\x02\x21\x4c\x18", decodeLZ4}, // the legacy frame
	{"xz", "\xfd7zX", decodeXZ},
	{"bzip2", "BZh", decodeBzip2},
}

func compressionOf(head []byte) *compression {
	for i := range compressions {
		if bytes.HasPrefix(head, []byte(compressions[i].magic)) {
			return &compressions[i]
		}
	}
	return nil
}

// The skippable frames of zstd and lz4. Frozen: a capsplit archive begins with one.
//
//	magic | size | content
const (
	skippableMagic  = 0x184d2a50 // the low four bits may be anything
	skippableHeader = 8
	archiveMagic    = 0x184d2a5c
	archiveTag      = "capz"
)

func isSkippable(head []byte) bool {
	return len(head) >= skippableHeader && binary.LittleEndian.Uint32(head)&^0xf == skippableMagic
}

// isArchive is content with either mark, so that damage to the other cannot
// make an archive pass for plain zstd, whose packets would be out of order.
func isArchive(head []byte) bool {
	return isSkippable(head) &&
		(binary.LittleEndian.Uint32(head) == archiveMagic || bytes.HasPrefix(head[skippableHeader:], []byte(archiveTag)))
}

// sniffCompression returns nil for an input that is not compressed.
func sniffCompression(ctx context.Context, in *Input) (*compression, error) {
	head, err := in.Peek(ctx, skippableHeader+len(archiveTag))
	if err != nil || isArchive(head) {
		return nil, err
	}
	if !isSkippable(head) {
		return compressionOf(head), nil
	}
	next := skippableHeader + int(min(binary.LittleEndian.Uint32(head[magicBytes:]), storedBufferBytes))
	if head, err = in.Peek(ctx, next+magicBytes); err != nil {
		return nil, err
	}
	if format := compressionOf(head[min(next, len(head)):]); format != nil && format.name == "lz4" {
		return format, nil
	}
	return compressionOf([]byte(zstdMagic)), nil
}

// unwrap returns the content of a compressed input, and counts the bytes that
// it reads from that. Closing the content leaves the input open.
func (c *compression) unwrap(in *Input, stored *atomic.Int64) *Input {
	decoder := c.decode(bufio.NewReaderSize(countingReader{in, stored}, storedBufferBytes))
	content := NewInput(in.name, damageReader{decoder, c.name})
	content.owned, _ = decoder.(io.Closer)
	return content
}

// A damageReader turns the complaints of a decoder into damage.
type damageReader struct {
	decoder io.Reader
	format  string
}

func (d damageReader) Read(buffer []byte) (int, error) {
	n, err := d.decoder.Read(buffer)
	switch _, unreadable := errors.AsType[*readError](err); {
	case err == nil, unreadable, errors.Is(err, io.EOF):
		return n, err
	case errors.Is(err, errWindowLimit):
		return n, &DamageError{Cause: err.Error()}
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, &DamageError{Cause: "the " + d.format + " stream ends early"}
	}
	return n, &DamageError{Cause: fmt.Sprintf("the %s stream is corrupt (%v)", d.format, err)}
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
