package pcapio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/decompress"
)

// storedBufferBytes is the size of a large read or write.
const storedBufferBytes = 128 << 10

// Frozen: a capsplit archive begins with a skippable frame that has these marks.
const (
	archiveMagic = 0x184d2a5c
	archiveTag   = "capz"
)

// isArchive is content with either mark, so that damage to the other cannot
// make an archive pass for plain zstd, whose packets would be out of order.
func isArchive(head []byte) bool {
	return decompress.SkippableSize(head) > 0 &&
		(binary.LittleEndian.Uint32(head) == archiveMagic || bytes.HasPrefix(head[decompress.SkippableHeader:], []byte(archiveTag)))
}

// A compression is a format that a capture may be wrapped in.
type compression struct{ name string }

func compressionOf(head []byte) *compression {
	if format := decompress.Detect(head); format != "" {
		return &compression{string(format)}
	}
	return nil
}

// sniffCompression returns nil for an input that is not compressed.
func sniffCompression(ctx context.Context, in *Input) (*compression, error) {
	head, err := in.Peek(ctx, decompress.SkippableHeader+len(archiveTag))
	if err != nil || isArchive(head) {
		return nil, err
	}
	if decompress.SkippableSize(head) == 0 {
		return compressionOf(head), nil
	}
	// Both zstd and lz4 have skippable frames, so the first other frame decides.
	const maxSkipped = 1 << 20
	for at := int64(0); ; {
		size := decompress.SkippableSize(head)
		if at += size; size == 0 || at > maxSkipped {
			break
		}
		if head, err = in.Peek(ctx, int(at)+decompress.SkippableHeader); err != nil {
			return nil, err
		}
		head = head[min(int(at), len(head)):]
	}
	if decompress.Detect(head) == decompress.LZ4 {
		return &compression{string(decompress.LZ4)}, nil
	}
	return &compression{string(decompress.Zstd)}, nil
}

// unwrap returns the content of a compressed input, and keeps stored at the
// number of bytes read from that. Closing the content leaves the input open.
func (c *compression) unwrap(in *Input, stored *atomic.Int64) *Input {
	source := decompress.Source{Stream: in, Progress: stored}
	if in.file != nil {
		source.Size = in.size
		source.From = func(offset int64) io.Reader {
			return NewInput(in.name, &snapshot{file: in.file, offset: min(offset, in.size), size: in.size})
		}
	}
	decoder := decompress.Format(c.name).NewReader(source)
	content := NewInput(in.name, damageReader{decoder})
	content.owned = decoder
	return content
}

// A damageReader reports a corrupt stream as damage to the capture.
type damageReader struct{ decoder io.Reader }

func (d damageReader) Read(buffer []byte) (int, error) {
	n, err := d.decoder.Read(buffer)
	if corrupt, ok := errors.AsType[*decompress.CorruptError](err); ok {
		return n, &DamageError{Cause: corrupt.Error()}
	}
	return n, err
}

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
