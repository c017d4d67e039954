package split

import (
	"context"
	"io"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// Selected is a source that yields the packets that a run would write, with all the
// metadata, as a capture of their own. A recorder uses it to put one run, whose sessions
// and datagrams last across rotations, in front of the runs that write its archives.
type Selected struct {
	batches chan *copiedBatch
	spare   chan *copiedBatch
	// packets counts those that have been yielded.
	packets uint64
	stop    context.CancelFunc
	account Account
	err     error
}

// maxSpareCopies is about how many batches a run has under way.
const maxSpareCopies = 12

// A copiedBatch is a batch with its own copy of the packets' bytes.
type copiedBatch struct {
	pcapio.Batch
	bytes   []byte
	recycle func()
}

// Select starts reading source, which the caller closes after closing the result.
// The reading ends when ctx is cancelled.
func Select(ctx context.Context, source pcapio.Source, o Options) *Selected {
	s := &Selected{batches: make(chan *copiedBatch), spare: make(chan *copiedBatch, maxSpareCopies)}
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		defer close(s.batches)
		s.account, s.err = Run(ctx, source, o, copier{s})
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
		First: s.packets, Progress: c.Progress, OnRelease: c.recycle,
	}
	s.packets += uint64(len(c.Packets))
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

// A copier is the sink that feeds a Selected.
type copier struct{ *Selected }

func (copier) Flush() error  { return nil }
func (copier) Finish() error { return nil }

func (s copier) Write(b *session.Batch) error {
	c := s.empty()
	c.Progress = b.Progress
	blocks := b.Blocks
	copyBlocks := func(before int) {
		for ; len(blocks) > 0 && blocks[0].Before <= before; blocks = blocks[1:] {
			block := blocks[0]
			block.Before = len(c.Packets)
			block.Bytes = c.keep(block.Bytes)
			c.Blocks = append(c.Blocks, block)
		}
	}
	for i, entry := range b.Entries {
		if b.IsFirstEntry(i) {
			copyBlocks(int(entry.Index))
			packet := b.Packets[entry.Index]
			packet.Record = c.keep(packet.Record)
			c.Packets = append(c.Packets, packet)
		}
	}
	copyBlocks(len(b.Packets))
	if len(c.bytes) == 0 {
		c.recycle()
	} else {
		s.batches <- c
	}
	return nil
}

// empty returns a spare batch, or a new one.
func (s copier) empty() *copiedBatch {
	select {
	case c := <-s.spare:
		c.Packets, c.Blocks, c.bytes = c.Packets[:0], c.Blocks[:0], c.bytes[:0]
		return c
	default:
	}
	c := &copiedBatch{}
	c.recycle = func() {
		select {
		case s.spare <- c:
		default:
		}
	}
	return c
}

// keep copies data. Earlier copies stay valid when the buffer grows.
func (c *copiedBatch) keep(data []byte) []byte {
	c.bytes = append(c.bytes, data...)
	return c.bytes[len(c.bytes)-len(data):]
}
