package pcapio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/capsplit/capsplit/pcapio/decompress"
)

// storedBufferBytes is the size of a large read or write.
const storedBufferBytes = 128 << 10

// Frozen: a capsplit archive begins with a skippable frame that has these marks.
const (
	archiveMagic = 0x184d2a5c
	archiveTag   = "capz"
)

// isArchive reports whether head begins a capsplit archive. Either mark is enough, so
// that damage to the other cannot make an archive pass for plain zstd, whose packets
// would be out of order.
func isArchive(head []byte) bool {
	return decompress.SkippableSize(head) > 0 &&
		(binary.LittleEndian.Uint32(head) == archiveMagic || bytes.HasPrefix(head[decompress.SkippableHeader:], []byte(archiveTag)))
}

// sniffCompression returns "" for an input that is not compressed.
func sniffCompression(ctx context.Context, in *Input) (decompress.Format, error) {
	head, err := in.Peek(ctx, decompress.SkippableHeader+len(archiveTag))
	if err != nil || isArchive(head) {
		return "", err
	}
	if decompress.SkippableSize(head) == 0 {
		return decompress.Detect(head), nil
	}
	// Both zstd and lz4 have skippable frames, so the first other frame decides.
	const maxSkipped = 1 << 20
	for at := int64(0); ; {
		size := decompress.SkippableSize(head)
		at += size
		if size == 0 || at > maxSkipped {
			break
		}
		head, err = in.Peek(ctx, int(at)+decompress.SkippableHeader)
		if err != nil {
			return "", err
		}
		head = head[min(int(at), len(head)):]
	}
	if decompress.Detect(head) == decompress.LZ4 {
		return decompress.LZ4, nil
	}
	return decompress.Zstd, nil
}

// decompressInput returns the content of a compressed input. It keeps stored at the
// number of compressed bytes read. Closing the content leaves the input open.
func decompressInput(format decompress.Format, in *Input, stored *atomic.Int64, lean bool) *Input {
	source := decompress.Source{Stream: in, Progress: stored}
	if in.at != nil && !lean {
		source.Size = in.size
		source.From = func(offset int64) io.Reader {
			return NewInput(in.name, &fixedSizeReader{file: in.at, offset: min(offset, in.size), size: in.size})
		}
	}
	decoder := format.NewReader(source)
	content := NewInput(in.name, damageReader{decoder})
	content.owned, content.origin = decoder, in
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
