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

// A rotator divides one source into a series of sources, one for each archive. It
// copies no packet. Each is read by its own pipeline, and the next one begins as soon
// as the last batch of the one before has been handed out.
type rotator struct {
	source   pcapio.Source
	origin   func() archive.Origin
	rotation rotation
	// ended is why the source gives no more.
	ended error
	// read counts the source's packets, and progress its bytes.
	read     uint64
	progress int64

	// held is the source's last batch. Its packets from nextPacket on, and its blocks
	// from nextBlock on, have not been handed out yet.
	held                  pcapio.Batch
	nextPacket, nextBlock int
	// users counts the rotator and the batches that point into held. Each calls release once.
	users   *atomic.Int32
	release func()

	// declarations are the current section's header and interfaces, with which every archive begins.
	declarations []pcapio.Block
}

func (r *rotator) hasPacket() bool { return r.nextPacket < len(r.held.Packets) }

// hasBlockBefore reports whether the next block comes before the held packet with this index.
func (r *rotator) hasBlockBefore(packet int) bool {
	return r.nextBlock < len(r.held.Blocks) && r.held.Blocks[r.nextBlock].Before <= packet
}

// fetch reads the next batch, unless some of the last one is left.
func (r *rotator) fetch(ctx context.Context) error {
	if r.ended != nil || r.hasPacket() || r.nextBlock < len(r.held.Blocks) {
		return r.ended
	}
	r.dropHeld()
	if err := r.source.Next(ctx, &r.held); err != nil {
		if !errors.Is(err, pcapio.ErrPaused) {
			r.ended = err
		}
		return err
	}
	users := new(atomic.Int32)
	users.Store(1)
	free := r.held.OnRelease
	r.held.OnRelease = nil
	r.users = users
	r.release = func() {
		if users.Add(-1) == 0 && free != nil {
			free()
		}
	}
	r.read += uint64(len(r.held.Packets))
	r.progress = r.held.Progress
	return nil
}

// dropHeld ends the rotator's own use of the held batch.
func (r *rotator) dropHeld() {
	if r.release != nil {
		r.release()
		r.release = nil
	}
	r.held.Release()
	r.nextPacket, r.nextBlock = 0, 0
}

// takeBlock moves past the next block, and remembers it if it is a declaration.
func (r *rotator) takeBlock() pcapio.Block {
	block := r.held.Blocks[r.nextBlock]
	r.nextBlock++
	if block.Type == pcapio.SectionBlock {
		r.declarations = nil
	}
	if declares(&block) {
		r.declarations = append(r.declarations, leadingCopy(block))
	}
	return block
}

// leadingCopy copies a block, and places it before all packets.
func leadingCopy(block pcapio.Block) pcapio.Block {
	block.Before = 0
	block.Bytes = bytes.Clone(block.Bytes)
	return block
}

// next waits for the first packet of another archive. It returns nil at the source's end,
// unless secrets or names have come without any packet.
func (r *rotator) next(ctx context.Context) *archiveSource {
	s := &archiveSource{rotator: r, leading: slices.Clone(r.declarations), done: make(chan struct{})}
	for r.ended == nil {
		if r.fetch(ctx) != nil {
			continue
		}
		r.ended = pcapio.Guard(func() error {
			for r.hasBlockBefore(r.nextPacket) {
				s.leading = append(s.leading, leadingCopy(r.takeBlock()))
			}
			if r.hasPacket() {
				first := &r.held.Packets[r.nextPacket]
				s.first = first.Time()
				r.rotation.begin(first)
			}
			return nil
		})
		if r.ended == nil && r.hasPacket() {
			return s
		}
	}
	if slices.ContainsFunc(s.leading, isMetadata) {
		s.first = pcapio.Time{Seconds: time.Now().Unix()}
		return s
	}
	return nil
}

// An archiveSource yields the packets of one archive. It has the rotator to itself until done is closed.
type archiveSource struct {
	*rotator
	// first is the time that names the archive.
	first pcapio.Time
	// leading are the blocks that its first batch begins with.
	leading []pcapio.Block
	packets uint64
	// afterBatch is called after each batch.
	afterBatch func()

	// end is what Next returns once done is closed.
	end      error
	done     chan struct{}
	doneOnce sync.Once
}

// Next implements pcapio.Source.
func (s *archiveSource) Next(ctx context.Context, batch *pcapio.Batch) error {
	batch.OnRelease = nil
	batch.Release()
	if s.end != nil {
		return s.end
	}
	if s.ended != nil && len(s.leading) > 0 {
		s.moveLeadingTo(batch)
		return nil
	}
	full := false
	err := s.fetch(ctx)
	if err == nil {
		err = pcapio.Guard(func() error {
			full = s.fill(batch)
			return nil
		})
		s.ended = err
	}
	switch {
	case errors.Is(err, pcapio.ErrPaused):
		return err
	case err != nil:
		batch.Release()
		s.stop(err)
		return err
	}
	s.afterBatch()
	if !full {
		return nil
	}
	s.stop(io.EOF)
	if len(batch.Packets)+len(batch.Blocks) == 0 {
		batch.Release()
		return io.EOF
	}
	return nil
}

func (s *archiveSource) moveLeadingTo(batch *pcapio.Batch) {
	batch.Blocks = append(batch.Blocks, s.leading...)
	s.leading = nil
}

// fill moves what is left of the held batch into another, up to the archive's end, and
// reports whether it has met that end. Blocks between two archives go to the earlier one.
func (s *archiveSource) fill(batch *pcapio.Batch) (full bool) {
	s.users.Add(1)
	batch.OnRelease = s.release
	batch.First = s.packets
	batch.Progress = s.progress
	left := s.held.Packets[s.nextPacket:]
	packets := left[:s.rotation.admit(left)]
	s.moveLeadingTo(batch)
	for s.hasBlockBefore(s.nextPacket + len(packets)) {
		block := s.takeBlock()
		block.Before -= s.nextPacket
		batch.Blocks = append(batch.Blocks, block)
	}
	s.packets += uint64(len(packets))
	if len(packets) == len(s.held.Packets) { // swapping the slices saves a copy
		batch.Packets, s.held.Packets = packets, batch.Packets
	} else {
		batch.Packets = append(batch.Packets, packets...)
		s.nextPacket += len(packets)
	}
	return len(packets) < len(left)
}

// Origin returns the feed's, for the archive to inherit.
func (s *archiveSource) Origin() archive.Origin {
	if s.origin == nil {
		return 0
	}
	return s.origin()
}

// stop gives the rotator back.
func (s *archiveSource) stop(end error) {
	s.doneOnce.Do(func() {
		s.end = end
		close(s.done)
	})
}

// Close implements pcapio.Source. The rotator's source stays open.
func (s *archiveSource) Close() error {
	s.stop(io.EOF)
	return nil
}
