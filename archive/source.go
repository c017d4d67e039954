package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/capsplit/capsplit/pcapio"
)

// A loader fills a load with the next stretch of a capture, or gives io.EOF.
type loader interface {
	load(l *load) error
}

// source is a pcapio.Source over a loader, which it runs one load ahead.
type source struct {
	in         *pcapio.Input
	loader     loader
	batchBytes int
	// packets is how many the whole capture has, if the loader skips some.
	packets uint64
	// lean is set if a load is read only when the one before is exhausted.
	lean bool

	// ready is nil until the first Next, and is closed once ended is set.
	ready  chan *load
	ended  error
	closed chan struct{}
	// wanted tells a lean source's reader to go on.
	wanted chan struct{}
	spare  chan *load

	// waiting says that the last await gave up before its load came.
	waiting bool
	current *load
	// passed counts the packets that were handed out or reported as skipped.
	passed uint64
	err    error
}

func newSource(in *pcapio.Input, loader loader, q Query) *source {
	s := &source{
		in: in, loader: loader, batchBytes: cmp.Or(max(q.Read.BatchBytes, 0), defaultBatchBytes), lean: q.Lean || q.Merged,
		closed: make(chan struct{}), wanted: make(chan struct{}, 1), spare: make(chan *load, 2),
	}
	if s.lean {
		s.spare = make(chan *load, 1)
	}
	return s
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
			batch.Skipped, batch.Progress, s.passed = s.packets-s.passed, s.in.Size(), s.packets
			return nil
		}
		return s.err
	}
	l := s.current
	l.deal(batch, s.batchBytes)
	passed := l.first + uint64(l.nextSlot)
	batch.Skipped, s.passed = passed-s.passed-uint64(len(batch.Packets)), passed
	if l.exhausted() {
		l.release()
		s.current = nil
	}
	return nil
}

func (s *source) await(ctx context.Context) (*load, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.ready == nil {
		s.ready = make(chan *load)
		go s.readAhead()
	} else if s.lean && !s.waiting {
		s.wanted <- struct{}{}
	}
	l, more, err := pcapio.Receive(ctx, s.in, s.ready)
	s.waiting = err != nil
	if !more && err == nil {
		return nil, s.ended
	}
	return l, err
}

func (s *source) readAhead() {
	defer close(s.ready)
	for {
		l := s.emptyLoad()
		s.ended = s.loader.load(l)
		if s.ended != nil {
			l.release()
			return
		}
		select {
		case s.ready <- l:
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

// smallLoads are shared by all sources, since a merge may open many small archives in turn.
var smallLoads = sync.Pool{New: func() any { return new(load) }}

// emptyLoad never waits for a release, since a split may hold batches back.
func (s *source) emptyLoad() (l *load) {
	select {
	case l = <-s.spare:
	default:
		l = smallLoads.Get().(*load)
		l.release = func() { s.release(l) }
	}
	l.nextSlot, l.nextBlock = 0, 0
	l.users.Store(1)
	return l
}

func (s *source) release(l *load) {
	switch {
	case l.users.Add(-1) > 0:
	case cap(l.plain) <= defaultSegmentBytes/2:
		smallLoads.Put(l)
	default:
		select {
		case s.spare <- l:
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
