package pcapio

import (
	"context"
	"time"
)

// A filler provides the buffers of a bufferedSupply.
type filler interface {
	// next returns the first buffer, or the one after a buffer that is spent.
	next() *readBuffer
	// wait lets the latest buffer fill. It is spent once nothing more will be
	// written to it, and end says why the input has no more, if so. A wait that
	// runs out of patience is told to the silence.
	wait(ctx context.Context, b *readBuffer, quiet *silence) (spent bool, end error)
	stop()
}

// A fileFiller reads on the parser's goroutine, since a cached file never makes
// it wait and the parser then finds the bytes in its own core's cache.
type fileFiller struct {
	in          *Input
	bufferBytes int
}

func (f fileFiller) next() *readBuffer { return newReadBuffer(f.bufferBytes) }
func (f fileFiller) stop()             {}

func (f fileFiller) wait(ctx context.Context, b *readBuffer, _ *silence) (spent bool, end error) {
	if err := ctx.Err(); err != nil {
		return true, err
	}
	return true, b.fill(f.in)
}

// A bufferedSupply joins buffers into one run of bytes.
type bufferedSupply struct {
	filler  filler
	current *readBuffer
	seen    int // how much of current has gone into data
	spent   bool
	// data is unparsed. It lies in current, unless a long record made it spill
	// into memory of its own.
	data    []byte
	spilled bool
	quiet   silence
	end     error
}

func newBufferedSupply(f filler) *bufferedSupply { return &bufferedSupply{filler: f, spent: true} }

func (s *bufferedSupply) peek(ctx context.Context, need int, pause time.Duration) ([]byte, error) {
	for s.quiet.length = 0; len(s.data) < need; s.gather() {
		switch {
		case s.end != nil:
			return s.data, s.end
		case pause > 0 && s.quiet.length >= pause:
			return s.data, ErrPaused
		case s.spent:
			s.enter(s.filler.next(), need)
		}
		s.spent, s.end = s.filler.wait(ctx, s.current, &s.quiet)
	}
	return s.data, nil
}

// enter moves on to the next buffer, taking the unparsed bytes along.
func (s *bufferedSupply) enter(next *readBuffer, need int) {
	if start := next.headroom - len(s.data); start >= 0 {
		copy(next.bytes[start:], s.data)
		s.data, s.spilled = next.bytes[start:next.headroom], false
	} else if !s.spilled || cap(s.data) < need {
		// Growing by steps would leave several times a giant record as garbage.
		s.data, s.spilled = append(make([]byte, 0, need+len(next.bytes)), s.data...), true
	}
	if s.current != nil {
		s.current.release()
	}
	s.current, s.seen, s.spent = next, next.headroom, false
}

// gather adds to data what the filler has read since the last look.
func (s *bufferedSupply) gather() {
	fresh := s.current.bytes[s.seen:s.current.filled.Load()]
	s.seen += len(fresh)
	if s.spilled {
		s.data = append(s.data, fresh...)
	} else {
		s.data = s.data[:len(s.data)+len(fresh)]
	}
}

func (s *bufferedSupply) take(size int, batch *Batch) {
	s.data = s.data[size:]
	if !s.spilled {
		batch.OnRelease = s.current.hold()
	}
}

// close leaves a buffer that may still be written to for the garbage collector.
func (s *bufferedSupply) close() error {
	s.filler.stop()
	if s.current != nil && s.spent {
		s.current.release()
	}
	s.current, s.data = nil, nil
	return nil
}
