package pcapio

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// patience is how long a batch from a stream may wait to be filled.
	patience = 50 * time.Millisecond
	// chunksAhead is how many chunks may wait to be parsed.
	chunksAhead = 4
	// headroomShare makes a chunk's headroom a sixteenth of its content.
	headroomShare = 16
)

// A chunk is a buffer that the pump fills while the feed parses what is there.
// Several batches may share it. The headroom before its content takes the start
// of a record that the chunk before it left unfinished.
type chunk struct {
	lease
	bytes    []byte
	headroom int
	filled   atomic.Int64
	// done gets one value when the pump has finished with the chunk: nil, or why
	// no other follows.
	done chan error
}

// spareChunks holds chunks of the default size, for all readers.
var spareChunks sync.Pool

func newChunk(size int) *chunk {
	var c *chunk
	if size == defaultBatchBytes {
		c, _ = spareChunks.Get().(*chunk)
	}
	if c == nil {
		c = &chunk{bytes: make([]byte, size/headroomShare+size), headroom: size / headroomShare, done: make(chan error, 1)}
		c.init(func() {
			if size == defaultBatchBytes {
				spareChunks.Put(c)
			}
		})
	}
	c.filled.Store(int64(c.headroom))
	c.hold()
	return c
}

func (c *chunk) fill(from io.Reader) (err error) {
	for at := c.headroom; at < len(c.bytes) && err == nil; {
		var n int
		n, err = from.Read(c.bytes[at:])
		at += n
		c.filled.Store(int64(at))
	}
	return err
}

// A bufferedFeed reads, and perhaps decompresses, on a goroutine of its own: the pump.
type bufferedFeed struct {
	chunks  chan *chunk
	stopped atomic.Bool   // the pump starts no further chunk
	closed  chan struct{} // nobody takes chunks any more
	timer   *time.Timer

	current *chunk
	seen    int  // how much of current has gone into data
	spent   bool // the pump has finished with current
	// data is unparsed. It lies in current, unless a long record made it spill
	// into memory of its own.
	data    []byte
	spilled bool
	end     error
}

func newBufferedFeed(in *Input, chunkBytes int) *bufferedFeed {
	if in.size >= 0 {
		// The spare byte lets the pump meet the end of the file in the same chunk.
		chunkBytes = int(min(int64(chunkBytes), in.size+1))
	}
	f := &bufferedFeed{
		chunks: make(chan *chunk, chunksAhead), closed: make(chan struct{}), timer: time.NewTimer(patience),
		current: newChunk(chunkBytes),
	}
	f.seen = f.current.headroom
	f.data = f.current.bytes[f.seen:f.seen]
	go f.pump(in, f.current, chunkBytes)
	return f
}

func (f *bufferedFeed) pump(in *Input, c *chunk, chunkBytes int) {
	for {
		err := c.fill(in)
		if err == nil && f.stopped.Load() {
			err = context.Canceled
		}
		c.done <- err
		if err != nil {
			return
		}
		c = newChunk(chunkBytes)
		select {
		case f.chunks <- c:
		case <-f.closed:
			return
		}
	}
}

func (f *bufferedFeed) peek(ctx context.Context, need int) ([]byte, error) {
	for len(f.data) < need {
		if f.end != nil {
			return f.data, f.end
		}
		if f.spent {
			f.enter(<-f.chunks)
		}
		f.wait(ctx)
		f.gather()
	}
	return f.data, nil
}

// wait returns when the current chunk is full or patience runs out. The end of
// ctx does not cut it short, so that a read under way can still deliver.
func (f *bufferedFeed) wait(ctx context.Context) {
	cancelled := ctx.Err()
	if cancelled != nil {
		f.stopped.Store(true)
	}
	f.timer.Reset(patience)
	select {
	case f.end = <-f.current.done:
		f.spent = true
		if f.end == context.Canceled && cancelled != nil { //nolint:errorlint // the pump's own value
			f.end = cancelled
		}
	case <-f.timer.C:
		f.end = cancelled
	}
}

// enter moves on to the next chunk, taking the unparsed bytes along.
func (f *bufferedFeed) enter(next *chunk) {
	if start := next.headroom - len(f.data); start >= 0 {
		copy(next.bytes[start:], f.data)
		f.data, f.spilled = next.bytes[start:next.headroom], false
	} else if !f.spilled {
		f.data, f.spilled = append(make([]byte, 0, len(f.data)+len(next.bytes)), f.data...), true
	}
	f.current.release()
	f.current, f.seen, f.spent = next, next.headroom, false
}

// gather adds to data what the pump has read since the last look.
func (f *bufferedFeed) gather() {
	fresh := f.current.bytes[f.seen:f.current.filled.Load()]
	f.seen += len(fresh)
	if f.spilled {
		f.data = append(f.data, fresh...)
	} else {
		f.data = f.data[:len(f.data)+len(fresh)]
	}
}

func (f *bufferedFeed) take(size int) func() {
	f.data = f.data[size:]
	if f.spilled {
		return nil
	}
	return f.current.hold()
}

// close does not wait for the pump, which may be blocked on a quiet stream. A
// chunk that the pump may still write to is left to the garbage collector.
func (f *bufferedFeed) close() error {
	if f.current == nil {
		return nil
	}
	f.stopped.Store(true)
	close(f.closed)
	if f.spent {
		f.current.release()
	}
	f.current, f.data = nil, nil
	return nil
}
