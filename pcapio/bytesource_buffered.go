package pcapio

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"
)

// A filler provides the buffers of a bufferedByteSource.
type filler interface {
	// next returns the first buffer, or the one after a buffer that is filled.
	next() *readBuffer
	// wait lets the latest buffer fill. It is filled once nothing more will be
	// written to it, and end is then nil or the reason why the input has no more.
	// A wait that times out is reported to the silence timer.
	wait(ctx context.Context, b *readBuffer, silence *silenceTimer) (filled bool, end error)
	stop()
}

// An inlineFiller reads a cached file on the parser's goroutine. Such a read never
// waits, and leaves the bytes in the cache of the parser's core.
type inlineFiller struct {
	in          *Input
	bufferBytes int
}

func (f inlineFiller) next() *readBuffer { return newReadBuffer(f.bufferBytes) }
func (f inlineFiller) stop()             {}

func (f inlineFiller) wait(ctx context.Context, b *readBuffer, _ *silenceTimer) (filled bool, end error) {
	if err := ctx.Err(); err != nil {
		return true, err
	}
	return true, b.fill(f.in)
}

// A bufferedByteSource presents a series of buffers as contiguous bytes.
type bufferedByteSource struct {
	filler  filler
	current *readBuffer
	seen    int // how much of current has gone into data
	filled  bool
	// data is unparsed. It lies in current, unless a long record made it spill
	// into memory of its own.
	data    []byte
	spilled bool
	silence silenceTimer
	end     error
}

func newBufferedByteSource(f filler) *bufferedByteSource {
	return &bufferedByteSource{filler: f, filled: true}
}

func (s *bufferedByteSource) peek(ctx context.Context, need int, pause time.Duration) ([]byte, error) {
	for s.silence.length = 0; len(s.data) < need; s.appendFilled() {
		switch {
		case s.end != nil:
			return s.data, s.end
		case pause > 0 && s.silence.length >= pause:
			return s.data, ErrPaused
		case s.filled:
			s.switchTo(s.filler.next(), need)
		}
		s.filled, s.end = s.filler.wait(ctx, s.current, &s.silence)
	}
	return s.data, nil
}

// switchTo moves on to the next buffer, taking the unparsed bytes along.
func (s *bufferedByteSource) switchTo(next *readBuffer, need int) {
	if start := next.headroom - len(s.data); start >= 0 {
		copy(next.bytes[start:], s.data)
		s.data = next.bytes[start:next.headroom]
		s.spilled = false
	} else if !s.spilled || cap(s.data) < need {
		// Growing by steps would leave several times a giant record as garbage.
		s.data = append(make([]byte, 0, need+len(next.bytes)), s.data...)
		s.spilled = true
	}
	if s.current != nil {
		s.current.release()
	}
	s.current = next
	s.seen = next.headroom
	s.filled = false
}

// appendFilled adds to data what the filler has read since the last look.
func (s *bufferedByteSource) appendFilled() {
	fresh := s.current.bytes[s.seen:s.current.filled.Load()]
	s.seen += len(fresh)
	if s.spilled {
		s.data = append(s.data, fresh...)
	} else {
		s.data = s.data[:len(s.data)+len(fresh)]
	}
}

func (s *bufferedByteSource) take(size int, batch *Batch) {
	s.data = s.data[size:]
	if !s.spilled {
		batch.OnRelease = s.current.acquire()
	}
}

// close leaves a buffer that the filler may still write to for the garbage collector.
func (s *bufferedByteSource) close() error {
	s.filler.stop()
	if s.current != nil && s.filled {
		s.current.release()
	}
	s.current, s.data = nil, nil
	return nil
}

// pollInterval is how long a batch from a stream may wait to be filled.
const pollInterval = 50 * time.Millisecond

var errFillCancelled = errors.New("reading was cancelled")

// A backgroundFiller reads, and perhaps decompresses, on its own goroutine.
type backgroundFiller struct {
	in        *Input
	buffers   chan *readBuffer
	timer     *time.Timer
	cancelled atomic.Bool   // no further buffer is to be begun
	stopped   chan struct{} // nobody takes buffers any more
	stopOnce  sync.Once
	running   sync.WaitGroup
}

// startBackgroundFiller starts a filler that may be a number of buffers ahead of the
// parser.
func startBackgroundFiller(in *Input, bufferBytes, ahead int) *backgroundFiller {
	f := &backgroundFiller{in: in, buffers: make(chan *readBuffer, ahead), timer: time.NewTimer(pollInterval), stopped: make(chan struct{})}
	f.running.Go(func() { f.run(bufferBytes) })
	return f
}

func (f *backgroundFiller) run(bufferBytes int) {
	for err := error(nil); err == nil; {
		b := newReadBuffer(bufferBytes)
		select {
		case f.buffers <- b:
		case <-f.stopped:
			return
		}
		err = b.fill(f.in)
		if err == nil && f.cancelled.Load() {
			err = errFillCancelled
		}
		b.done <- err
	}
}

func (f *backgroundFiller) next() *readBuffer { return <-f.buffers }

// wait returns when the buffer is full or pollInterval has passed. The end of ctx does
// not cut it short, so that a read under way can still deliver.
func (f *backgroundFiller) wait(ctx context.Context, b *readBuffer, silence *silenceTimer) (filled bool, end error) {
	cancellation := ctx.Err()
	if cancellation != nil {
		f.cancelled.Store(true)
	}
	f.timer.Reset(pollInterval)
	select {
	case end = <-b.done:
		if errors.Is(end, errFillCancelled) && cancellation != nil {
			end = cancellation
		}
		silence.length = 0
		return true, end
	case <-f.timer.C:
		silence.observe(f.in)
		return false, cancellation
	}
}

// stop does not wait for a goroutine that may be blocked on a quiet stream.
func (f *backgroundFiller) stop() {
	f.cancelled.Store(true)
	f.stopOnce.Do(func() { close(f.stopped) })
	if f.in.raw().at != nil {
		f.running.Wait()
	}
}

// headroomShare makes a buffer's headroom a sixteenth of its content.
const headroomShare = 16

// A readBuffer may be parsed while it is still being filled, and several batches may
// share it. The headroom before its content receives the start of a record that the
// previous buffer left unfinished.
type readBuffer struct {
	refCount
	bytes    []byte
	headroom int
	filled   atomic.Int64
	// done gets one value when a backgroundFiller has finished with the buffer:
	// nil, or the reason why no other buffer follows.
	done chan error
}

// spareBuffers holds, for all readers, the buffers whose size is a power of two.
var spareBuffers [bits.UintSize]sync.Pool

func newReadBuffer(size int) *readBuffer {
	var b *readBuffer
	spare := &spareBuffers[bits.Len(uint(size))]
	reusable := size&(size-1) == 0
	if reusable {
		b, _ = spare.Get().(*readBuffer)
	}
	if b == nil {
		b = &readBuffer{bytes: make([]byte, size/headroomShare+size), headroom: size / headroomShare, done: make(chan error, 1)}
		b.init(func() {
			if reusable {
				spare.Put(b)
			}
		})
	}
	b.filled.Store(int64(b.headroom))
	b.acquire()
	return b
}

func (b *readBuffer) fill(from io.Reader) (err error) {
	for at := b.headroom; at < len(b.bytes) && err == nil; {
		var n int
		n, err = from.Read(b.bytes[at:])
		at += n
		b.filled.Store(int64(at))
	}
	return err
}
