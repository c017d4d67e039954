package pcapio

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a batch from a stream may wait to be filled.
const patience = 50 * time.Millisecond

var errPumpCancelled = errors.New("the pump was cancelled")

// A pump is a filler that reads, and perhaps decompresses, on its own goroutine.
type pump struct {
	in        *Input
	buffers   chan *readBuffer
	timer     *time.Timer
	cancelled atomic.Bool   // no further buffer is to be begun
	stopped   chan struct{} // nobody takes buffers any more
	stopOnce  sync.Once
	running   sync.WaitGroup
}

// startPump lets a number of buffers wait to be parsed.
func startPump(in *Input, bufferBytes, ahead int) *pump {
	p := &pump{in: in, buffers: make(chan *readBuffer, ahead), timer: time.NewTimer(patience), stopped: make(chan struct{})}
	p.running.Go(func() { p.run(bufferBytes) })
	return p
}

func (p *pump) run(bufferBytes int) {
	for err := error(nil); err == nil; {
		b := newReadBuffer(bufferBytes)
		select {
		case p.buffers <- b:
		case <-p.stopped:
			return
		}
		err = b.fill(p.in)
		if err == nil && p.cancelled.Load() {
			err = errPumpCancelled
		}
		b.done <- err
	}
}

func (p *pump) next() *readBuffer { return <-p.buffers }

// wait returns when the buffer is full or patience runs out. The end of ctx does
// not cut it short, so that a read under way can still deliver.
func (p *pump) wait(ctx context.Context, b *readBuffer, quiet *silence) (spent bool, end error) {
	cancellation := ctx.Err()
	if cancellation != nil {
		p.cancelled.Store(true)
	}
	p.timer.Reset(patience)
	select {
	case end = <-b.done:
		if errors.Is(end, errPumpCancelled) && cancellation != nil {
			end = cancellation
		}
		quiet.length = 0
		return true, end
	case <-p.timer.C:
		quiet.observe(p.in)
		return false, cancellation
	}
}

// stop does not wait for a goroutine that may be blocked on a quiet stream.
func (p *pump) stop() {
	p.cancelled.Store(true)
	p.stopOnce.Do(func() { close(p.stopped) })
	if p.in.stored().at != nil {
		p.running.Wait()
	}
}
