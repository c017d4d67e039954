package pcapio

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
)

const (
	// A batch, with what the pipeline notes about it, fits in one core's cache.
	defaultBatchBytes = 512 << 10
	maxBatchPackets   = 2048
	// The first batches are short, because a short run spends most of its time
	// on the page faults of fresh memory.
	earlyPackets      = 1 << 15
	earlyBatchPackets = 512
	// typicalRecordBytes is a short record, which is used to estimate the number of packets.
	typicalRecordBytes = 64
	// lookAheadPause is how long a stream must be silent before an odd record is
	// checked without the one after it.
	lookAheadPause = 2 * pollInterval
	// probeTimeout is how long the first records of a busy stream are held back
	// while their unit of time is unknown.
	probeTimeout = 5 * pollInterval
)

// ReadOptions are the options of a Reader. Only Salvage changes which packets it yields.
type ReadOptions struct {
	// NoMmap reads a regular file into buffers instead of mapping it.
	NoMmap bool
	// BatchBytes is the size that batches aim for; 0 means 512 KiB.
	BatchBytes int
	// Salvage makes the reader go on after a damaged record, in place of failing
	// with a *DamageError. Reader.Holes lists what it skipped.
	Salvage bool
}

// ExtendedOptions adds to ReadOptions what a job with many inputs needs.
type ExtendedOptions struct {
	ReadOptions
	// Lean saves memory, for an input that is one of many: it is not mapped, and
	// is read only a little ahead.
	Lean bool
	// OnHole, if set, turns salvage on, and is told of each hole when it is
	// found. The reader then keeps no list of them.
	OnHole func(context.Context, Hole)
}

// buffersAhead returns how many buffers may wait to be parsed.
func (o ExtendedOptions) buffersAhead() int {
	if o.Lean {
		return 2
	}
	return 4
}

// estimateMemory estimates what a reader holds, besides the state of one decoder.
func (o ExtendedOptions) estimateMemory(in *Input, compressed bool) int {
	const parallelDecoding, mappingsHeld = 64 << 20, 3
	bytes := (o.buffersAhead() + 2) * (o.BatchBytes + o.BatchBytes/headroomShare)
	switch {
	case compressed && !o.Lean:
		bytes += parallelDecoding
	case !compressed && !o.Lean:
		bytes = mappingsHeld * mappingBatches * o.BatchBytes
	}
	if !compressed && in.at != nil {
		bytes = int(min(int64(bytes), in.size))
	}
	return bytes + peekBytes
}

// A Reader reads one pcap or pcapng input, compressed or not. It is a [Source] of
// batches, and a packet data source for gopacket.
type Reader struct {
	in         *Input
	content    *Input // in itself, or what it decompresses to
	bytes      byteSource
	parser     Parser
	salvager   *salvager // nil unless prefetched for
	batchBytes int
	memory     int
	packets    uint64
	err        error
	data       *DataSource
	// holes has a lock because gopacket reads on a goroutine of its own.
	holes   []Hole
	holesMu sync.Mutex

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
	return NewExtendedReader(ctx, in, ExtendedOptions{ReadOptions: o})
}

// NewExtendedReader is NewReader with more options.
func NewExtendedReader(ctx context.Context, in *Input, o ExtendedOptions) (*Reader, error) {
	o.BatchBytes = cmp.Or(max(o.BatchBytes, 0), defaultBatchBytes)
	r := &Reader{in: in, content: in, batchBytes: o.BatchBytes}
	if err := r.annotate(r.sniff(ctx, o.Lean)); err != nil {
		r.closeInputs()
		return nil, err
	}
	if o.OnHole != nil {
		r.salvager = &salvager{Parser: &r.parser, report: o.OnHole}
	} else if o.Salvage {
		r.salvager = &salvager{Parser: &r.parser, report: r.addHole}
	}
	if o.Lean {
		r.parser.probeLimit = o.BatchBytes/2 + 1 // so that it needs no second buffer
	}
	r.bytes = newByteSource(r.content, o)
	r.memory += o.estimateMemory(in, r.compression != "")
	r.data = r.newDataSource(ctx)
	return r, nil
}

// Identify fails as NewReader would, without starting to read packets. It closes
// the input.
func Identify(ctx context.Context, in *Input) error {
	r := &Reader{in: in, content: in}
	defer r.closeInputs()
	return r.annotate(r.sniff(ctx, true))
}

// sniff finds the compression, and fails unless the content is a capture.
func (r *Reader) sniff(ctx context.Context, lean bool) error {
	format, err := sniffCompression(ctx, r.in)
	if err != nil {
		return err
	}
	if format != "" {
		head, _ := r.in.Peek(ctx, r.peekable())
		r.memory = format.Memory(head)
		r.compression = string(format)
		r.content = decompressInput(format, r.in, &r.stored, lean)
	}
	return expectCapture(ctx, r.content, r.compression)
}

// peekable returns how much of the input's start can be had without waiting.
func (r *Reader) peekable() int {
	if r.Stream() {
		return len(r.in.peeked)
	}
	return peekBytes
}

// Memory estimates what a reader holds while it is open.
func (r *Reader) Memory() int { return r.memory }

// Compression returns "gzip", "zstd", "lz4", "xz", "bzip2" or "".
func (r *Reader) Compression() string { return r.compression }

// Stream reports whether the input can be read only once, unlike a regular file.
func (r *Reader) Stream() bool { return r.in.at == nil }

// Holes returns the parts of the capture that ReadOptions.Salvage has skipped so far.
func (r *Reader) Holes() []Hole {
	r.holesMu.Lock()
	defer r.holesMu.Unlock()
	return slices.Clone(r.holes)
}

func (r *Reader) addHole(_ context.Context, hole Hole) {
	r.holesMu.Lock()
	defer r.holesMu.Unlock()
	r.holes = append(r.holes, hole)
}

// Next implements Source. On a stream it waits about 50 ms for a batch to fill,
// and then returns as soon as it has anything. It never waits for a Release.
// After an error, which includes the end of ctx, it returns that error again.
func (r *Reader) Next(ctx context.Context, batch *Batch) error {
	batch.reset()
	err := r.err
	if err == nil {
		err = r.annotate(Guard(func() error { return r.fill(ctx, batch) }))
	}
	if err != nil {
		batch.reset()
	}
	if !errors.Is(err, ErrPaused) {
		r.err = err
	}
	return err
}

// fill parses the next batch, and waits for bytes until it has something or fails.
func (r *Reader) fill(ctx context.Context, batch *Batch) error {
	var waitingSince time.Time
	for {
		need := max(r.parser.need, 1)
		lookingAhead := r.parser.lookingAhead
		data, end := r.bytes.peek(ctx, need, r.pause(ctx))
		r.parser.moreComing = end == nil
		r.parser.atEOF = errors.Is(end, io.EOF)
		if lookingAhead && waitingSince.IsZero() && r.Stream() {
			waitingSince = time.Now()
		}
		r.parser.probeTimedOut = !waitingSince.IsZero() && time.Since(waitingSince) > probeTimeout
		data = data[:min(len(data), max(need, r.batchBytes))]
		size, err := r.parse(ctx, data, batch)
		switch {
		case size > 0 && len(batch.Packets)+len(batch.Blocks) == 0: // salvage skipped a hole
			r.bytes.take(size, batch)
			batch.Release()
			if err := ctx.Err(); err != nil && r.Stream() {
				return err
			}
		case size > 0: // the next call finds any damage after these bytes again
			r.bytes.take(size, batch)
			batch.First = r.packets
			batch.Progress = r.progress()
			r.packets += uint64(len(batch.Packets))
			return nil
		case err != nil:
			return err
		case r.parser.atEOF && len(data) > 0:
			return r.cutError()
		case lookingAhead && errors.Is(end, ErrPaused): // the parser has done without the lookahead
		case end != nil:
			return end
		}
	}
}

// pause returns how long a silence must be to end the wait for more bytes.
func (r *Reader) pause(ctx context.Context) time.Duration {
	switch {
	case !r.Stream():
		return 0
	case r.parser.lookingAhead:
		return lookAheadPause
	}
	return pauseOf(ctx)
}

func (r *Reader) parse(ctx context.Context, data []byte, batch *Batch) (size int, err error) {
	maxPackets := maxBatchPackets
	if r.packets < earlyPackets {
		maxPackets = earlyBatchPackets
	}
	batch.Packets = slices.Grow(batch.Packets, min(maxPackets, len(data)/typicalRecordBytes+1))
	if r.salvager != nil {
		size, err = r.salvager.parse(ctx, data, batch, maxPackets)
	} else {
		size, err = r.parser.Parse(data, batch, maxPackets)
	}
	if damage, damaged := errors.AsType[*DamageError](err); damaged && r.parser.unit.nanos {
		damage.Cause += "; use --salvage to read them as nanoseconds"
	} else if damaged && r.parser.section != nil {
		damage.Cause += "; use --salvage to read on after it"
	}
	for _, warning := range r.parser.warnings {
		notice.Warn(ctx, r.in.name+" "+warning)
	}
	for _, note := range r.parser.notes {
		notice.Note(ctx, r.in.name+" "+note)
	}
	r.parser.warnings, r.parser.notes = nil, nil
	return size, err
}

func (r *Reader) progress() int64 {
	if r.compression != "" {
		return r.stored.Load()
	}
	return r.parser.offset
}

func (r *Reader) cutError() error {
	if r.parser.section == nil {
		return &DamageError{Cause: "it ends inside its file header"}
	}
	return &CutError{r.in.name, r.parser.offset}
}

// annotate adds the input's name and the offset to an error.
func (r *Reader) annotate(err error) error {
	damage, damaged := errors.AsType[*DamageError](err)
	switch {
	case errors.Is(err, ErrShrunk), damaged && r.in.shrunk():
		return accessError(r.in.name, ErrShrunk)
	case damaged:
		return &DamageError{r.in.name, r.parser.offset, damage.Cause}
	}
	return err
}

// Close implements Source. It may be called while ReadPacketData waits on another
// goroutine, but not while Next does.
func (r *Reader) Close() error { return r.data.Close() }

func (r *Reader) close() error {
	defer r.closeInputs()
	return r.bytes.close()
}

// closeInputs ignores errors, since nothing was written to the inputs.
func (r *Reader) closeInputs() {
	r.content.Close()
	r.in.Close()
}
