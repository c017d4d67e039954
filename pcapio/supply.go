package pcapio

import (
	"context"
	"io"
	"time"
)

// A supply holds the bytes that a Reader has yet to parse.
type supply interface {
	// peek returns at least need bytes, or else all that it has and the reason
	// that there is no more. That is ErrPaused if pause is not 0 and a stream has
	// been silent for so long.
	peek(ctx context.Context, need int, pause time.Duration) ([]byte, error)
	// take consumes bytes that peek returned. They are valid until the batch is released.
	take(size int, batch *Batch)
	// close fails if bytes that were taken may have been wrong.
	close() error
}

// A memorySupply is the rest of an input that lies in memory.
type memorySupply []byte

func (s *memorySupply) peek(ctx context.Context, need int, _ time.Duration) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(*s) < need {
		return *s, io.EOF
	}
	return *s, nil
}

func (s *memorySupply) take(size int, _ *Batch) { *s = (*s)[size:] }

func (s *memorySupply) close() error { return nil }

// smallFile is the size up to which reading costs less than mapping.
const smallFile = 128 << 10

func newSupply(in *Input, o Reading) supply {
	if in.whole != nil {
		rest := memorySupply(in.whole)
		return &rest
	}
	large := in.size > int64(min(smallFile, o.BatchBytes))
	if large && in.file != nil {
		widenReadAhead(in.file)
	}
	switch {
	// A reader that waits for a disk or a decompressor keeps the others waiting.
	// From a disk, mapped pages also arrive more slowly than reads.
	case in.at == nil, large && (in.file == nil || !isCached(in.file, in.size)):
		return newBufferedSupply(startPump(in, o.BatchBytes, o.buffersAhead()))
	case large && !o.NoMmap && !o.Lean:
		return newMappedSupply(in, o.BatchBytes)
	}
	// The spare byte lets a small file's end be met in its first buffer.
	return newBufferedSupply(fileFiller{in, int(min(int64(o.BatchBytes), in.size+1))})
}
