package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"weak"

	"github.com/capsplit/capsplit/pcapio"
)

// A loader fills a buffer with the next stretch of a capture, or gives io.EOF.
type loader interface {
	load(buf *recordBuffer) error
}

// source is a pcapio.Source over a loader, which it runs one buffer ahead.
type source struct {
	in         *pcapio.Input
	loader     loader
	batchBytes int
	// packets is how many the whole capture has, if the loader skips some.
	packets uint64
	// lean is set if a buffer is read only when the one before is exhausted.
	lean bool

	// ready is nil until the first Next, and is closed once ended is set.
	ready  chan *recordBuffer
	ended  error
	closed chan struct{}
	// wanted tells a lean source's reader to go on.
	wanted chan struct{}

	// waiting says that the last await gave up before its buffer came.
	waiting bool
	current *recordBuffer
	// passed counts the packets that were handed out or reported as skipped.
	passed uint64
	err    error
}

func newSource(in *pcapio.Input, loader loader, q Query) *source {
	return &source{
		in: in, loader: loader, batchBytes: cmp.Or(max(q.Read.BatchBytes, 0), defaultBatchBytes), lean: q.Lean || q.Merged,
		closed: make(chan struct{}), wanted: make(chan struct{}, 1),
	}
}

// Next implements pcapio.Source.
func (s *source) Next(ctx context.Context, batch *pcapio.Batch) error {
	batch.OnRelease = nil
	batch.Release()
	if s.current == nil && s.err == nil {
		var err error
		s.current, err = s.await(ctx)
		if errors.Is(err, pcapio.ErrPaused) {
			return err
		}
		s.err = err
	}
	if s.current == nil {
		if _, cut := errors.AsType[*pcapio.CutError](s.err); (cut || errors.Is(s.err, io.EOF)) && s.passed < s.packets {
			batch.Skipped = s.packets - s.passed
			batch.Progress = s.in.Size()
			s.passed = s.packets
			return nil
		}
		return s.err
	}
	buf := s.current
	buf.fillBatch(batch, s.batchBytes)
	passed := buf.first + uint64(buf.nextSlot)
	batch.Skipped = passed - s.passed - uint64(len(batch.Packets))
	s.passed = passed
	if buf.exhausted() {
		buf.release()
		s.current = nil
	}
	return nil
}

func (s *source) await(ctx context.Context) (*recordBuffer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.ready == nil {
		s.ready = make(chan *recordBuffer)
		go s.readAhead()
	} else if s.lean && !s.waiting {
		s.wanted <- struct{}{}
	}
	buf, more, err := pcapio.Receive(ctx, s.in, s.ready)
	s.waiting = err != nil
	if !more && err == nil {
		return nil, s.ended
	}
	return buf, err
}

func (s *source) readAhead() {
	defer close(s.ready)
	for {
		buf := s.emptyBuffer()
		s.ended = s.loader.load(buf)
		if s.ended != nil {
			buf.release()
			return
		}
		select {
		case s.ready <- buf:
		case <-s.closed:
			return
		}
		if s.lean {
			select {
			case <-s.wanted:
			case <-s.closed:
				return
			}
		}
	}
}

// Buffers are shared by all sources, since a store or a merge opens many archives in turn.
var (
	smallBuffers = sync.Pool{New: func() any { return new(recordBuffer) }}
	// largeBuffers is not a sync.Pool, which would keep one for each core. Its weak
	// pointers let the collector take them once no archive is being read.
	largeBuffers = make(chan weak.Pointer[recordBuffer], 3)
)

// emptyBuffer never waits for a release, since a split may hold batches back.
func (s *source) emptyBuffer() (buf *recordBuffer) {
	select {
	case left := <-largeBuffers:
		buf = left.Value()
	default:
	}
	if buf == nil {
		buf = smallBuffers.Get().(*recordBuffer)
	}
	buf.release = func() { s.release(buf) }
	buf.nextSlot, buf.nextBlock = 0, 0
	buf.users.Store(1)
	return buf
}

func (s *source) release(buf *recordBuffer) {
	switch {
	case buf.users.Add(-1) > 0:
	case cap(buf.plain) <= defaultSegmentBytes/2:
		smallBuffers.Put(buf)
	default:
		select {
		case largeBuffers <- weak.Make(buf):
		default:
		}
	}
}

// Close implements pcapio.Source. It does not wait for a load under way, whose
// next read fails, because not every platform can interrupt one of a stream.
func (s *source) Close() error {
	select {
	case <-s.closed:
	default:
		close(s.closed)
	}
	return s.in.Close()
}
