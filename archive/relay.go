package archive

import (
	"context"
	"io"
	"sync"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// A Relay is a split.Sink in front of a Writer, for a split whose options
// are not known. It copies the packets that have entries into a capture of their
// own, and splits that as an index needs it. Writer.Run is the faster way.
type Relay struct {
	sink    lockedSink
	batches chan pcapio.Batch
	next    uint64
	close   sync.Once
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

// NewRelay starts a relay. Finish or Abandon must be called.
func NewRelay(w *Writer) *Relay {
	r := &Relay{sink: lockedSink{sink: sink{w}}, batches: make(chan pcapio.Batch), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		_, r.err = split.Run(context.Background(), relayed(r.batches), w.adapt(split.Options{Threads: w.threads}), &r.sink)
	}()
	return r
}

// Writer returns the writer, which is the relay's until Finish or Abandon.
func (r *Relay) Writer() *Writer { return r.sink.Writer }

// Write implements split.Sink.
func (r *Relay) Write(window *bucket.Window) error {
	batch := copyStored(window)
	if len(batch.Packets)+len(batch.Blocks) == 0 {
		return nil
	}
	batch.First, r.next = r.next, r.next+uint64(len(batch.Packets))
	select {
	case r.batches <- batch:
		return nil
	case <-r.ended:
		return r.err
	}
}

func copyStored(window *bucket.Window) (batch pcapio.Batch) {
	size := 0
	for i := range window.Entries {
		size += len(window.Packets[window.Entries[i].Index].Record)
	}
	bytes := make([]byte, 0, size)
	keep := func(data []byte) []byte {
		bytes = append(bytes, data...)
		return bytes[len(bytes)-len(data):]
	}
	blocks := window.Blocks
	copyBlocks := func(before int) {
		for ; len(blocks) > 0 && blocks[0].Before <= before; blocks = blocks[1:] {
			block := blocks[0]
			block.Before, block.Bytes = len(batch.Packets), keep(block.Bytes)
			batch.Blocks = append(batch.Blocks, block)
		}
	}
	for i := range window.Entries {
		if index := window.Entries[i].Index; i == 0 || index != window.Entries[i-1].Index {
			copyBlocks(int(index))
			packet := window.Packets[index]
			packet.Record = keep(packet.Record)
			batch.Packets = append(batch.Packets, packet)
		}
	}
	copyBlocks(len(window.Packets))
	return batch
}

// Flush implements split.Sink.
func (r *Relay) Flush() error { return r.sink.Flush() }

// Finish implements split.Sink.
func (r *Relay) Finish() error {
	r.Abandon()
	return r.err
}

// Abandon stops the relay, once it has passed on what it holds.
func (r *Relay) Abandon() {
	r.close.Do(func() { close(r.batches) })
	<-r.ended
}

// relayed is the capture that a Relay makes.
type relayed <-chan pcapio.Batch

func (r relayed) Next(ctx context.Context, batch *pcapio.Batch) error {
	select {
	case next, more := <-r:
		if *batch = next; !more {
			return io.EOF
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (relayed) Close() error { return nil }

// lockedSink lets one split flush a writer that another one fills.
type lockedSink struct {
	sink
	mu sync.Mutex
}

func (s *lockedSink) Write(window *bucket.Window) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sink.Write(window)
}

func (s *lockedSink) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sink.Flush()
}

func (s *lockedSink) Finish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sink.Finish()
}
