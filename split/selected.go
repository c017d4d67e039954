package split

import (
	"context"
	"io"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// Selected is a source that yields the packets that a run would write, with all
// the metadata, as a capture of their own. It puts selections and steps in front
// of a sink that must see a whole capture, as an archive must.
type Selected struct {
	batches chan *copied
	spare   chan *copied
	next    uint64
	stop    context.CancelFunc
	account Account
	err     error
}

// spareBatches is about how many batches a run has under way.
const spareBatches = 12

// copied is a batch whose bytes outlive the window that they came from.
type copied struct {
	pcapio.Batch
	bytes   []byte
	recycle func()
}

// Select starts reading source, which the caller closes after closing the result.
// The reading ends when ctx is cancelled. Any other sinks see the same run.
func Select(ctx context.Context, source pcapio.Source, o Options, others ...Sink) *Selected {
	s := &Selected{batches: make(chan *copied), spare: make(chan *copied, spareBatches)}
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		defer close(s.batches)
		s.account, s.err = Run(ctx, source, o, append([]Sink{copier{s}}, others...)...)
	}()
	return s
}

// Next implements pcapio.Source.
func (s *Selected) Next(ctx context.Context, batch *pcapio.Batch) error {
	defer context.AfterFunc(ctx, s.stop)()
	c, more := <-s.batches
	if !more && s.err == nil {
		return io.EOF
	}
	if !more {
		return s.err
	}
	*batch = pcapio.Batch{
		Packets: append(batch.Packets[:0], c.Packets...), Blocks: append(batch.Blocks[:0], c.Blocks...),
		First: s.next, Progress: c.Progress, OnRelease: c.recycle,
	}
	s.next += uint64(len(c.Packets))
	return nil
}

// Close implements pcapio.Source.
func (s *Selected) Close() error {
	s.stop()
	for c := range s.batches {
		c.recycle()
	}
	return nil
}

// Account returns the account of the input. Call it after Close.
func (s *Selected) Account() Account { return s.account }

// copier is the sink that feeds a Selected.
type copier struct{ *Selected }

func (copier) Flush() error  { return nil }
func (copier) Finish() error { return nil }

func (s copier) Write(w *session.Batch) error {
	c := s.empty()
	c.Progress = w.Progress
	blocks := w.Blocks
	copyBlocks := func(before int) {
		for ; len(blocks) > 0 && blocks[0].Before <= before; blocks = blocks[1:] {
			block := blocks[0]
			block.Before, block.Bytes = len(c.Packets), c.keep(block.Bytes)
			c.Blocks = append(c.Blocks, block)
		}
	}
	for i, entry := range w.Entries {
		if i == 0 || entry.Index != w.Entries[i-1].Index {
			copyBlocks(int(entry.Index))
			packet := w.Packets[entry.Index]
			packet.Record = c.keep(packet.Record)
			c.Packets = append(c.Packets, packet)
		}
	}
	copyBlocks(len(w.Packets))
	if len(c.bytes) == 0 {
		c.recycle()
	} else {
		s.batches <- c
	}
	return nil
}

func (s copier) empty() *copied {
	select {
	case c := <-s.spare:
		c.Packets, c.Blocks, c.bytes = c.Packets[:0], c.Blocks[:0], c.bytes[:0]
		return c
	default:
	}
	c := &copied{}
	c.recycle = func() {
		select {
		case s.spare <- c:
		default:
		}
	}
	return c
}

// keep copies data. Earlier copies stay valid when the buffer grows.
func (c *copied) keep(data []byte) []byte {
	c.bytes = append(c.bytes, data...)
	return c.bytes[len(c.bytes)-len(data):]
}
