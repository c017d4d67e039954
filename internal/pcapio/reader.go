package pcapio

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
)

const (
	// A batch, with what the pipeline notes about it, fits in one core's cache.
	defaultBatchBytes = 512 << 10
	maxBatchPackets   = 2048
	// The first batches are short, because a short run spends most of its time
	// on the page faults of fresh memory.
	earlyPackets      = 1 << 15
	earlyBatchPackets = 512
	// smallFile is the size up to which reading costs less than mapping.
	smallFile = 128 << 10
)

// ReadOptions tune a Reader. None of them changes what it yields, only where
// batches end.
type ReadOptions struct {
	// NoMmap reads a regular file into buffers instead of mapping it.
	NoMmap bool
	// BatchBytes is the size that batches aim for; 0 means 512 KiB.
	BatchBytes int
}

// A feed holds the bytes that a Reader has yet to parse.
type feed interface {
	// peek returns at least need bytes, or else all that is left and the reason
	// that there is no more.
	peek(ctx context.Context, need int) ([]byte, error)
	// take consumes bytes that peek returned. They are valid until release is called.
	take(size int) (release func())
	// close fails if bytes that were taken may have been wrong.
	close() error
}

// A Reader is the Source for one pcap or pcapng input, compressed or not.
type Reader struct {
	in         *Input
	content    *Input // in itself, or what it decompresses to
	feed       feed
	parser     Parser
	batchBytes int
	packets    uint64
	err        error

	compression string
	// stored counts the compressed bytes that have been read.
	stored atomic.Int64
}

// Open returns a Reader for a path, or for standard input if it is "-".
func Open(ctx context.Context, path string, o ReadOptions) (*Reader, error) {
	in, err := OpenInput(path)
	if err != nil {
		return nil, err
	}
	return NewReader(ctx, in, o)
}

// NewReader waits for enough of an input to tell what it is. It owns the input,
// and closes it on failure too. What is not a capture gives a *NotCaptureError.
func NewReader(ctx context.Context, in *Input, o ReadOptions) (*Reader, error) {
	r := &Reader{in: in, content: in, batchBytes: cmp.Or(max(o.BatchBytes, 0), defaultBatchBytes)}
	if err := r.locate(r.sniff(ctx)); err != nil {
		r.closeInputs()
		return nil, err
	}
	large := r.content.file != nil && in.size > int64(min(smallFile, r.batchBytes))
	if large {
		widenReadAhead(in.file)
	}
	// From a disk, mapped pages arrive more slowly than reads.
	if large && !o.NoMmap && isCached(in.file, in.size) {
		r.feed = newMappedFeed(in, r.batchBytes)
	} else {
		r.feed = newBufferedFeed(r.content, r.batchBytes)
	}
	return r, nil
}

func (r *Reader) sniff(ctx context.Context) error {
	format, err := sniffCompression(ctx, r.in)
	if err != nil {
		return err
	}
	if format != nil {
		r.compression, r.content = format.name, format.unwrap(r.in, &r.stored)
	}
	return expectCapture(ctx, r.content, r.compression)
}

// Compression returns "gzip", "zstd", "lz4", "xz", "bzip2" or "".
func (r *Reader) Compression() string { return r.compression }

// Stream reports whether the input is something other than a regular file.
func (r *Reader) Stream() bool { return r.in.file == nil }

// Next implements Source. On a stream it waits about 50 ms for a batch to fill,
// and then returns as soon as it has anything. It never waits for a Release.
// After an error, which includes the end of ctx, it returns that error again.
func (r *Reader) Next(ctx context.Context, batch *Batch) error {
	batch.reset()
	if r.err == nil {
		r.err = r.locate(Guard(func() error { return r.fill(ctx, batch) }))
	}
	if r.err != nil {
		batch.reset()
	}
	return r.err
}

func (r *Reader) fill(ctx context.Context, batch *Batch) error {
	for {
		need := max(r.parser.need, 1)
		data, end := r.feed.peek(ctx, need)
		r.parser.unfinished = end == nil
		data = data[:min(len(data), max(need, r.batchBytes))]
		most := maxBatchPackets
		if r.packets < earlyPackets {
			most = earlyBatchPackets
		}
		batch.Packets = slices.Grow(batch.Packets, min(most, len(data)/classicRecord))
		size, err := r.parser.Parse(data, batch, most)
		switch {
		case size > 0: // damage behind these bytes is met again by the next call
			batch.OnRelease = r.feed.take(size)
			batch.First, batch.Progress = r.packets, r.progress()
			r.packets += uint64(len(batch.Packets))
			return nil
		case err != nil:
			return err
		case errors.Is(end, io.EOF) && len(data) > 0:
			return r.cut()
		case end != nil:
			return end
		}
	}
}

func (r *Reader) progress() int64 {
	if r.compression != "" {
		return r.stored.Load()
	}
	return r.parser.offset
}

func (r *Reader) cut() error {
	if r.parser.section == nil {
		return &DamageError{Cause: "it ends inside its file header"}
	}
	return &CutError{r.in.name, r.parser.offset}
}

// locate tells which input an error is about, and where.
func (r *Reader) locate(err error) error {
	damage, damaged := errors.AsType[*DamageError](err)
	switch {
	case errors.Is(err, ErrShrunk), damaged && r.in.shrunk():
		return accessError(r.in.name, ErrShrunk)
	case damaged:
		return &DamageError{r.in.name, r.parser.offset, damage.Cause}
	}
	return err
}

// Close implements Source.
func (r *Reader) Close() error {
	defer r.closeInputs()
	return r.feed.close()
}

// closeInputs drops errors, which mean nothing for what was only read.
func (r *Reader) closeInputs() {
	r.content.Close()
	r.in.Close()
}
