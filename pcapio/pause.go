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

// PauseOf returns the length that WithPause gave a context, or 0.
func PauseOf(ctx context.Context) time.Duration {
	length, _ := ctx.Value(pauseKey{}).(time.Duration)
	return length
}

// A silence measures how long one read of a stream has got nothing. It counts
// waits and not the time of day, and asks the system whether bytes have come, so
// a busy machine, a stopped process or a slow decompressor makes no silence.
type silence struct {
	reads  uint64
	length time.Duration
}

// observe is called after each wait that ran out of patience.
func (s *silence) observe(in *Input) {
	stream := in.stored()
	reads := stream.reads.Load()
	if stream.at == nil && reads%2 == 1 && reads == s.reads && !stream.hasPendingBytes() {
		s.length += patience
	} else {
		s.length = 0
	}
	s.reads = reads
}

// stored returns the input as it is before any decompression.
func (in *Input) stored() *Input {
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

// Receive waits for a value from a goroutine that reads the input, and that sends
// all it has before it reads on. It gives ErrPaused as a Reader would, or the
// context's error. More is false once the channel is closed.
func Receive[T any](ctx context.Context, in *Input, values <-chan T) (value T, more bool, err error) {
	var ticks <-chan time.Time
	pause := PauseOf(ctx)
	if pause > 0 && in.at == nil {
		ticker := time.NewTicker(patience)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for quiet := (silence{}); ; {
		select {
		case value, more = <-values:
			return value, more, nil
		case <-ctx.Done():
			return value, false, ctx.Err()
		case <-ticks:
			quiet.observe(in)
			if quiet.length >= pause && len(values) == 0 {
				return value, false, ErrPaused
			}
		}
	}
}
