package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

// DefaultHold is how long a stream's packets wait for earlier ones.
const DefaultHold = 2 * time.Second

// holdSteps is how often held packets are looked at within the holding time.
const holdSteps = 4

// ReorderOptions say how a source can be read. All are optional.
type ReorderOptions struct {
	// Again opens the source a second time. Only the packets that are out of order
	// are then kept aside, and not all.
	Again func(context.Context) (pcapio.Source, error)
	// MayShrink says that the second reading may lack whole batches, as that of a store
	// does after a deletion. The others must have the Progress that they had.
	MayShrink bool
	// Hold is for a stream, whose packets go on after this time at the latest.
	Hold time.Duration
	// MemoryBytes is how much is sorted at a time; the rest lies in a temporary file.
	MemoryBytes int
}

// A Reordered is a capture in order of time. Equal times keep their order. It is
// one section, whose blocks come before the packets and whose statistics come last.
type Reordered struct {
	o       ReorderOptions
	input   cursor
	unifier pcapio.Unifier
	builder pcapio.Builder
	blocks  blockQueue
	sorter  sorter

	first course
	// latestBefore has the latest time before each batch that begins with an earlier one, by its Progress.
	latestBefore map[int64]pcapio.Time
	// ended is why the source gave no more. It is reported after the last packet.
	ended    error
	progress int64
	// looked is when a stream's packets were last sealed, and shelved when they
	// last got a new shelf, so that the old one can go.
	looked, shelved time.Time

	passed, late uint64
	latest       pcapio.Time
}

var beginningOfTime = pcapio.Time{Seconds: math.MinInt64}

// Reorder sorts a capture. It yields nothing until it has read it all, unless
// o.Hold is set.
func Reorder(source pcapio.Source, o ReorderOptions) *Reordered {
	const defaultMemory = 24 << 20
	r := &Reordered{o: o, input: cursor{source: source}, first: course{latest: beginningOfTime}, latest: beginningOfTime}
	if o.MayShrink {
		r.latestBefore = map[int64]pcapio.Time{}
	}
	r.sorter.memoryBytes = cmp.Or(o.MemoryBytes, defaultMemory)
	r.blocks.shelf = newShelf(reordering, &r.sorter.interfaces)
	return r
}

// Late returns how many packets of a stream came after a later one had gone on.
// It must not be called while Next runs.
func (r *Reordered) Late() uint64 { return r.late }

// Next implements pcapio.Source.
func (r *Reordered) Next(ctx context.Context, batch *pcapio.Batch) error {
	r.builder.Begin(batch)
	err := pcapio.Guard(func() error { return r.fill(ctx) })
	if err != nil && !errors.Is(err, pcapio.ErrPaused) {
		r.ended = errors.Join(err, r.sorter.close())
	}
	if r.builder.Empty() {
		batch.Release()
		if errors.Is(err, pcapio.ErrPaused) {
			return err
		}
		return r.ended
	}
	batch.First = r.passed - uint64(len(batch.Packets))
	batch.Progress = r.progress
	if r.passed < r.first.packets {
		batch.Progress = int64(float64(r.progress) * float64(r.passed) / float64(r.first.packets))
	}
	return nil
}

// fill adds nothing only when all has been passed on, or with an error.
func (r *Reordered) fill(ctx context.Context) error {
	for {
		if r.ended != nil || r.hasRipePackets() {
			if err := r.passOn(ctx); err != nil || r.ended != nil || !r.builder.Empty() {
				return err
			}
		}
		if err := r.gather(ctx); err != nil {
			return err
		}
	}
}

func (r *Reordered) hasRipePackets() bool {
	return r.o.Hold > 0 && len(r.sorter.runs) > 0 && r.looked.Sub(r.sorter.runs[0].owner.sealed) >= r.o.Hold
}

// gather takes in one batch, or a pause, or the source's end.
func (r *Reordered) gather(ctx context.Context) error {
	reading, holding := ctx, r.o.Hold > 0 && !r.sorter.isEmpty()
	if holding {
		reading = pcapio.WithPause(ctx, r.o.Hold/holdSteps)
	}
	switch err := r.input.nextBatch(reading); {
	case err == nil:
		if err := r.takeBatch(ctx); err != nil {
			return err
		}
	case !errors.Is(err, pcapio.ErrPaused):
		return r.finish(ctx, err)
	case !holding:
		return err
	}
	if now := time.Now(); r.o.Hold > 0 && now.Sub(r.looked) >= r.o.Hold/holdSteps {
		r.looked = now
		if now.Sub(r.shelved) > r.o.Hold {
			r.sorter.shelf, r.shelved = nil, now
		}
		return r.sorter.seal(ctx)
	}
	return nil
}

func (r *Reordered) takeBatch(ctx context.Context) error {
	batch := &r.input.batch
	defer batch.Release()
	if len(batch.Packets) > 0 && r.first.advance(batch) && r.o.MayShrink && batch.Packets[0].Time().Compare(r.first.latest) < 0 {
		r.latestBefore[batch.Progress] = r.first.latest
	}
	r.progress = batch.Progress
	for _, block := range batch.Blocks {
		carry, err := r.unifier.Observe(&r.input.strand, block)
		if carry {
			err = r.blocks.shelf.addBlock(block)
		}
		if err != nil {
			return err
		}
	}
	for i, p := range batch.Packets {
		if t := p.Time(); !r.first.inOrder(t) || r.o.Again == nil {
			if err := r.sorter.add(ctx, p, t, batch.InputOf(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish is called at the source's end. All that a stream sent is passed on even
// after a signal, which is its ordinary end.
func (r *Reordered) finish(ctx context.Context, end error) error {
	r.unifier.End(&r.input.strand)
	if err := r.input.close(); err != nil {
		return err
	}
	if r.o.Hold == 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if r.o.Again != nil && r.first.packets > 0 {
		source, err := r.o.Again(notice.With(ctx, nil))
		if err == nil {
			// A packet in order has come before all others of its time.
			err = r.sorter.addRun(ctx, &inOrder{Source: source, first: r.first, second: course{latest: beginningOfTime}, latestBefore: r.latestBefore}, 0, run{})
		}
		if err != nil {
			return err
		}
	}
	r.ended = end
	return r.sorter.finish(ctx)
}

func (r *Reordered) passOn(ctx context.Context) error {
	b, runs := &r.builder, &r.sorter.runs
	if r.o.Hold == 0 && len(*runs) > 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if !r.unifier.Declare(b) {
		return nil
	}
	if done, err := r.blocks.moveTo(ctx, b, &r.unifier); !done || err != nil {
		return err
	}
	for len(*runs) > 0 && !b.Full() && (r.ended != nil || r.hasRipePackets()) {
		c := (*runs)[0].cursor
		r.unifier.AddPacket(b, &c.strand, c.batch.Packets[c.packet])
		b.SetInput(c.input())
		r.passed++
		if c.time.Compare(r.latest) < 0 {
			r.late++
		} else {
			r.latest = c.time
		}
		if err := advance(ctx, runs); err != nil {
			return err
		}
	}
	if r.ended != nil && len(*runs) == 0 && r.unifier.AddStatistics(b) && b.Empty() && r.late > 0 && r.o.Hold > 0 {
		notice.Warn(ctx, fmt.Sprintf("--reorder holds a stream's packets for %v, and %s came later than that and stayed out of order; "+
			"hold them longer, as with --reorder=%v", r.o.Hold, units.Counted(r.late, "packet"), 10*r.o.Hold))
		r.o.Hold = 0
	}
	return nil
}

// Close implements pcapio.Source.
func (r *Reordered) Close() error {
	return errors.Join(r.input.close(), r.sorter.close(), r.blocks.shelf.spool.Close())
}

// A course sums up the times of one pass over a capture.
type course struct {
	packets, digest uint64
	latest          pcapio.Time
	progress        int64
}

// advance takes a batch with packets, and reports whether it is the first with its Progress.
func (c *course) advance(batch *pcapio.Batch) bool {
	before := c.progress
	c.progress = batch.Progress
	return c.progress != before
}

// inOrder takes the next packet's time, and reports whether none before was later.
func (c *course) inOrder(t pcapio.Time) bool {
	c.packets, c.digest = c.packets+1, c.digest*31+uint64(t.Seconds)<<30+uint64(t.Nanos)
	if t.Compare(c.latest) < 0 {
		return false
	}
	c.latest = t
	return true
}

var errChanged = errors.New("an input changed while --reorder read it twice; try again on a copy that nothing changes")

// inOrder is the second pass: a source of the packets that the first did not keep.
type inOrder struct {
	pcapio.Source
	first, second course
	// latestBefore is nil unless batches may be missing.
	latestBefore map[int64]pcapio.Time
}

func (s *inOrder) Next(ctx context.Context, batch *pcapio.Batch) error {
	for quiet := notice.With(ctx, nil); s.second.packets < s.first.packets; batch.Release() {
		err := s.Source.Next(quiet, batch)
		if errors.Is(err, io.EOF) && s.latestBefore != nil {
			notice.Note(ctx, "a store lost archives while --reorder read it twice, as one does that keeps to a budget")
			return io.EOF
		}
		if err != nil {
			return cmp.Or(unlessEOF(err), errChanged)
		}
		// What was kept aside for a packet that is now missing must not come twice.
		if latest, found := s.latestBefore[batch.Progress]; len(batch.Packets) > 0 && s.second.advance(batch) && found {
			s.second.latest = latest
		}
		batch.Keep(func(i int) bool { return s.second.inOrder(batch.Packets[i].Time()) })
		batch.Blocks = batch.Blocks[:0]
		if len(batch.Packets) > 0 {
			return nil
		}
	}
	if s.second.packets != s.first.packets || s.second.digest != s.first.digest {
		return errChanged
	}
	return io.EOF
}
