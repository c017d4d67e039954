package pcapio

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

// A byteSource holds the bytes that a Reader has yet to parse: in memory, in buffers, or
// in a mapped file.
type byteSource interface {
	// peek returns at least need bytes, or else all that it has and the reason
	// that there is no more. That is ErrPaused if pause is not 0 and a stream has
	// been silent for so long.
	peek(ctx context.Context, need int, pause time.Duration) ([]byte, error)
	// take consumes bytes that peek returned. They are valid until the batch is released.
	take(size int, batch *Batch)
	// close fails if bytes that were taken may have been wrong.
	close() error
}

// A memoryByteSource is the rest of an input that lies in memory.
type memoryByteSource []byte

func (s *memoryByteSource) peek(ctx context.Context, need int, _ time.Duration) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(*s) < need {
		return *s, io.EOF
	}
	return *s, nil
}

func (s *memoryByteSource) take(size int, _ *Batch) { *s = (*s)[size:] }
func (s *memoryByteSource) close() error            { return nil }

// smallFile is the size up to which reading costs less than mapping.
const smallFile = 128 << 10

func newByteSource(in *Input, o ExtendedOptions) byteSource {
	if in.memory != nil {
		rest := memoryByteSource(in.memory)
		return &rest
	}
	large := in.size > int64(min(smallFile, o.BatchBytes))
	if large && in.file != nil {
		widenReadAhead(in.file)
	}
	switch {
	// Waiting for a disk, a stream or a decompressor must not block the parser.
	// From a disk, reads are also faster than page faults.
	case in.at == nil, large && (in.file == nil || !isCached(in.file, in.size)):
		return newBufferedByteSource(startBackgroundFiller(in, o.BatchBytes, o.buffersAhead()))
	case large && !o.NoMmap && !o.Lean:
		return newMappedByteSource(in, o.BatchBytes)
	}
	// With one spare byte, the first buffer of a small file reaches its end.
	return newBufferedByteSource(inlineFiller{in, int(min(int64(o.BatchBytes), in.size+1))})
}

// A refCount counts the references to some memory, and frees it after the last is
// released.
type refCount struct {
	count atomic.Int32
	// release drops one reference. It is a field, so that passing it on allocates nothing.
	release func()
}

func (r *refCount) init(free func()) {
	r.release = func() {
		if r.count.Add(-1) == 0 {
			free()
		}
	}
}

// acquire adds a reference, and returns the function that releases it.
func (r *refCount) acquire() (release func()) {
	r.count.Add(1)
	return r.release
}

// tryAcquire is acquire, but returns nil if the memory has been freed.
func (r *refCount) tryAcquire() (release func()) {
	for count := r.count.Load(); count > 0; count = r.count.Load() {
		if r.count.CompareAndSwap(count, count+1) {
			return r.release
		}
	}
	return nil
}
