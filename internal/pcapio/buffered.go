package pcapio

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
)

// headroomShare makes a chunk's headroom a sixteenth of its content.
const headroomShare = 16

// A chunk is a buffer that may be parsed while it is still being filled.
// Several batches may share it. The headroom before its content takes the start
// of a record that the chunk before it left unfinished.
type chunk struct {
	lease
	bytes    []byte
	headroom int
	filled   atomic.Int64
	// done gets one value when a pump has finished with the chunk: nil, or why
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

// A filler provides the chunks of a bufferedFeed.
type filler interface {
	// next returns the first chunk, or the one after a chunk that is spent.
	next() *chunk
	// wait lets the latest chunk fill. It is spent once nothing more will be
	// written to it, and end says why the input has no more, if so.
	wait(ctx context.Context, c *chunk) (spent bool, end error)
	stop()
}

// A fileFiller reads on the parser's goroutine, since a regular file never goes
// quiet and the parser then finds the bytes in its own core's cache.
type fileFiller struct {
	in         *Input
	chunkBytes int
}

func (f fileFiller) next() *chunk { return newChunk(f.chunkBytes) }
func (f fileFiller) stop()        {}

func (f fileFiller) wait(ctx context.Context, c *chunk) (spent bool, end error) {
	if err := ctx.Err(); err != nil {
		return true, err
	}
	return true, c.fill(f.in)
}

// A bufferedFeed joins chunks into one run of bytes.
type bufferedFeed struct {
	filler  filler
	current *chunk
	seen    int // how much of current has gone into data
	spent   bool
	// data is unparsed. It lies in current, unless a long record made it spill
	// into memory of its own.
	data    []byte
	spilled bool
	end     error
}

func newBufferedFeed(in *Input, chunkBytes int) *bufferedFeed {
	if in.file == nil {
		return &bufferedFeed{filler: startPump(in, chunkBytes), spent: true}
	}
	// The spare byte lets a small file's end be met in its first chunk.
	return &bufferedFeed{filler: fileFiller{in, int(min(int64(chunkBytes), in.size+1))}, spent: true}
}

func (f *bufferedFeed) peek(ctx context.Context, need int) ([]byte, error) {
	for len(f.data) < need {
		if f.end != nil {
			return f.data, f.end
		}
		if f.spent {
			f.enter(f.filler.next(), need)
		}
		f.spent, f.end = f.filler.wait(ctx, f.current)
		f.gather()
	}
	return f.data, nil
}

// enter moves on to the next chunk, taking the unparsed bytes along.
func (f *bufferedFeed) enter(next *chunk, need int) {
	if start := next.headroom - len(f.data); start >= 0 {
		copy(next.bytes[start:], f.data)
		f.data, f.spilled = next.bytes[start:next.headroom], false
	} else if !f.spilled || cap(f.data) < need {
		// Growing by steps would leave several times a giant record as garbage.
		f.data, f.spilled = append(make([]byte, 0, need+len(next.bytes)), f.data...), true
	}
	if f.current != nil {
		f.current.release()
	}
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

// close leaves a chunk that may still be written to for the garbage collector.
func (f *bufferedFeed) close() error {
	f.filler.stop()
	if f.current != nil && f.spent {
		f.current.release()
	}
	f.current, f.data = nil, nil
	return nil
}
