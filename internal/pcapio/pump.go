package pcapio

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// patience is how long a batch from a stream may wait to be filled.
	patience = 50 * time.Millisecond
	// chunksAhead is how many chunks may wait to be parsed.
	chunksAhead = 4
)

var errPumpCancelled = errors.New("the pump was cancelled")

// A pump is a filler that reads, and perhaps decompresses, on its own goroutine.
type pump struct {
	chunks    chan *chunk
	timer     *time.Timer
	cancelled atomic.Bool   // no further chunk is to be begun
	stopped   chan struct{} // nobody takes chunks any more
	stopOnce  sync.Once
}

func startPump(in *Input, chunkBytes int) *pump {
	p := &pump{chunks: make(chan *chunk, chunksAhead), timer: time.NewTimer(patience), stopped: make(chan struct{})}
	go p.run(in, chunkBytes)
	return p
}

func (p *pump) run(in *Input, chunkBytes int) {
	for err := error(nil); err == nil; {
		c := newChunk(chunkBytes)
		select {
		case p.chunks <- c:
		case <-p.stopped:
			return
		}
		if err = c.fill(in); err == nil && p.cancelled.Load() {
			err = errPumpCancelled
		}
		c.done <- err
	}
}

func (p *pump) next() *chunk { return <-p.chunks }

// wait returns when the chunk is full or patience runs out. The end of ctx does
// not cut it short, so that a read under way can still deliver.
func (p *pump) wait(ctx context.Context, c *chunk) (spent bool, end error) {
	cancellation := ctx.Err()
	if cancellation != nil {
		p.cancelled.Store(true)
	}
	p.timer.Reset(patience)
	select {
	case end = <-c.done:
		if errors.Is(end, errPumpCancelled) && cancellation != nil {
			end = cancellation
		}
		return true, end
	case <-p.timer.C:
		return false, cancellation
	}
}

// stop does not wait for the goroutine, which may be blocked on a quiet stream.
func (p *pump) stop() {
	p.cancelled.Store(true)
	p.stopOnce.Do(func() { close(p.stopped) })
}
