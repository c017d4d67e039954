package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio"
)

// A cutter deals one source out as a series of captures, one for each archive. It
// copies no packet. Each capture is read by its own pipeline, and the next one
// begins as soon as the last batch of the one before has been handed out.
type cutter struct {
	source   pcapio.Source
	origin   func() archive.Origin
	rotation rotation
	// ended is why the source gives no more.
	ended error
	// read counts the source's packets, and progress its bytes.
	read     uint64
	progress int64

	// held is the source's last batch. What is from packet and block on is still to be dealt.
	held          pcapio.Batch
	packet, block int
	// release is called once for each share of held.
	release func()
	shares  *atomic.Int32

	// declarations are the current section's header and interfaces, with which every archive begins.
	declarations []pcapio.Block
}

// fetch reads the next batch, unless some of the last one is left.
func (c *cutter) fetch(ctx context.Context) error {
	if c.ended != nil || c.packet < len(c.held.Packets) || c.block < len(c.held.Blocks) {
		return c.ended
	}
	c.drop()
	if err := c.source.Next(ctx, &c.held); err != nil {
		if !errors.Is(err, pcapio.ErrPaused) {
			c.ended = err
		}
		return err
	}
	shares, release := new(atomic.Int32), c.held.OnRelease
	shares.Store(1)
	c.shares, c.held.OnRelease, c.release = shares, nil, func() {
		if shares.Add(-1) == 0 && release != nil {
			release()
		}
	}
	c.read, c.progress = c.read+uint64(len(c.held.Packets)), c.held.Progress
	return nil
}

// drop gives up the cutter's own share of the batch.
func (c *cutter) drop() {
	if c.release != nil {
		c.release()
	}
	c.held.Release()
	c.packet, c.block, c.release = 0, 0, nil
}

// takeBlock moves past the next block, and remembers it if it declares something.
func (c *cutter) takeBlock() pcapio.Block {
	block := c.held.Blocks[c.block]
	c.block++
	if block.Type == pcapio.SectionBlock {
		c.declarations = nil
	}
	if declares(&block) {
		c.declarations = append(c.declarations, leadingCopy(block))
	}
	return block
}

func leadingCopy(block pcapio.Block) pcapio.Block {
	block.Before, block.Bytes = 0, bytes.Clone(block.Bytes)
	return block
}

// next waits for the first packet of another archive. It returns nil at the source's end,
// unless secrets or names have come without any packet.
func (c *cutter) next(ctx context.Context) *cut {
	t := &cut{cutter: c, leading: slices.Clone(c.declarations), done: make(chan struct{})}
	for c.ended == nil {
		if c.fetch(ctx) != nil {
			continue
		}
		err := pcapio.Guard(func() error {
			for c.block < len(c.held.Blocks) && c.held.Blocks[c.block].Before <= c.packet {
				t.leading = append(t.leading, leadingCopy(c.takeBlock()))
			}
			if c.packet < len(c.held.Packets) {
				t.first = c.held.Packets[c.packet].Time()
				c.rotation.begin(&c.held.Packets[c.packet])
			}
			return nil
		})
		c.ended = err
		if err == nil && c.packet < len(c.held.Packets) {
			return t
		}
	}
	if slices.ContainsFunc(t.leading, isMetadata) {
		t.first = pcapio.Time{Seconds: time.Now().Unix()}
		return t
	}
	return nil
}

// A cut is the pcapio.Source of one archive. It has the cutter to itself until done is closed.
type cut struct {
	*cutter
	first   pcapio.Time
	leading []pcapio.Block
	packets uint64
	// dealt is called after each batch.
	dealt func()

	full     bool
	end      error
	done     chan struct{}
	doneOnce sync.Once
}

// Next implements pcapio.Source.
func (t *cut) Next(ctx context.Context, batch *pcapio.Batch) error {
	batch.OnRelease = nil
	batch.Release()
	if t.end != nil {
		return t.end
	}
	if t.ended != nil && len(t.leading) > 0 {
		batch.Blocks, t.leading = append(batch.Blocks, t.leading...), nil
		return nil
	}
	err := t.fetch(ctx)
	if err == nil {
		err = pcapio.Guard(func() error { t.deal(batch); return nil })
		t.ended = err
	}
	switch {
	case errors.Is(err, pcapio.ErrPaused):
		return err
	case err != nil:
		batch.Release()
		t.stop(err)
		return err
	}
	t.dealt()
	if t.full {
		t.stop(io.EOF)
	}
	if len(batch.Packets)+len(batch.Blocks) == 0 && t.full {
		batch.Release()
		return io.EOF
	}
	return nil
}

// deal fills a batch with what is left of the held one, up to the archive's end.
// Blocks between two archives go to the earlier one.
func (t *cut) deal(batch *pcapio.Batch) {
	t.shares.Add(1)
	batch.First, batch.Progress, batch.OnRelease = t.packets, t.progress, t.release
	left := t.held.Packets[t.packet:]
	packets := left[:t.rotation.admit(left)]
	batch.Blocks, t.leading = append(batch.Blocks, t.leading...), nil
	for t.block < len(t.held.Blocks) && t.held.Blocks[t.block].Before <= t.packet+len(packets) {
		block := t.takeBlock()
		block.Before -= t.packet
		batch.Blocks = append(batch.Blocks, block)
	}
	t.packets, t.full = t.packets+uint64(len(packets)), len(packets) < len(left)
	if len(packets) == len(t.held.Packets) {
		batch.Packets, t.held.Packets = packets, batch.Packets
	} else {
		batch.Packets, t.packet = append(batch.Packets, packets...), t.packet+len(packets)
	}
}

// Origin is for the archive to inherit.
func (t *cut) Origin() archive.Origin {
	if t.origin == nil {
		return 0
	}
	return t.origin()
}

// stop gives the cutter back.
func (t *cut) stop(end error) {
	t.doneOnce.Do(func() {
		t.end = end
		close(t.done)
	})
}

// Close implements pcapio.Source. The cutter's source stays open.
func (t *cut) Close() error {
	t.stop(io.EOF)
	return nil
}
