package pcapio

import (
	"context"
	"errors"
	"time"
)

// ErrPaused is what Next returns, under a context from WithPause, when a stream
// has sent nothing for a while and all that it sent before has been handed out.
// It is no end: Next may be called again, and repeats it while the silence lasts.
var ErrPaused = errors.New("the stream has paused")

type pauseKey struct{}

// WithPause returns a context under which sources report each silence of this
// length. With 0 they report none.
func WithPause(ctx context.Context, length time.Duration) context.Context {
	return context.WithValue(ctx, pauseKey{}, length)
}

// pauseOf returns the length that WithPause gave a context, or 0.
func pauseOf(ctx context.Context) time.Duration {
	length, _ := ctx.Value(pauseKey{}).(time.Duration)
	return length
}

// A silenceTimer measures how long one read of a stream has been waiting for bytes. It
// counts poll intervals, not the time of day, and asks the system whether bytes have
// come. So a busy machine, a stopped process or a slow decompressor does not count as
// silence.
type silenceTimer struct {
	reads  uint64
	length time.Duration
}

// observe is called whenever pollInterval has passed without a result.
func (s *silenceTimer) observe(in *Input) {
	stream := in.raw()
	reads := stream.reads.Load()
	inSameRead := reads%2 == 1 && reads == s.reads
	if stream.at == nil && inSameRead && !stream.hasPendingBytes() {
		s.length += pollInterval
	} else {
		s.length = 0
	}
	s.reads = reads
}

// raw returns the input as it is before any decompression.
func (in *Input) raw() *Input {
	if in.origin != nil {
		return in.origin
	}
	return in
}

func (in *Input) hasPendingBytes() (pending bool) {
	in.mu.Lock()
	pipe := in.pipe
	in.mu.Unlock()
	if pipe == nil {
		return false
	}
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(descriptor uintptr) { pending = isReadable(descriptor) })
	}
	return pending
}

// Receive waits for a value from a goroutine that reads the input, and that sends all it
// has before it reads on. It returns ErrPaused when a Reader would, or the context's
// error. More is false once the channel is closed.
func Receive[T any](ctx context.Context, in *Input, values <-chan T) (value T, more bool, err error) {
	var ticks <-chan time.Time
	pause := pauseOf(ctx)
	if pause > 0 && in.at == nil {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		ticks = ticker.C
	}
	var silence silenceTimer
	for {
		select {
		case value, more = <-values:
			return value, more, nil
		case <-ctx.Done():
			return value, false, ctx.Err()
		case <-ticks:
			silence.observe(in)
			if silence.length >= pause && len(values) == 0 {
				return value, false, ErrPaused
			}
		}
	}
}
