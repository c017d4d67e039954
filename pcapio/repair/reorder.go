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

// holdSteps is how many times within the holding time a stream's packets are flushed and
// checked.
const holdSteps = 4

// ReorderOptions say how a source can be read. All are optional.
type ReorderOptions struct {
	// Again opens the source a second time. With it, only the packets that are out
	// of order need to be sorted, and the rest are read again.
	Again func(context.Context) (pcapio.Source, error)
	// MayShrink says that the second reading may lack whole batches, as that of a store
	// does after a deletion. The others must have the Progress that they had.
	MayShrink bool
	// Hold is how long the packets of a live stream wait for earlier ones.
	Hold time.Duration
	// MemoryBytes is how much is sorted at a time; the rest lies in a temporary file.
	MemoryBytes int
}

// A Reordered is a capture in order of time. Equal times keep their order. It is
// one section, whose blocks come before the packets and whose statistics come last.
type Reordered struct {
	options ReorderOptions
	input   cursor
	unifier pcapio.Unifier
	builder pcapio.Builder
	blocks  blockQueue
	sorter  sorter

	firstPass passSummary
	// latestBefore serves MayShrink. For each batch that begins out of order, it maps
	// the batch's Progress to the latest time before it.
	latestBefore map[int64]pcapio.Time
	// ended is the source's final error, or io.EOF. It is returned after the last packet.
	ended    error
	progress int64
	// lastFlush is when a stream's buffered packets were last made a run. spillStarted
	// is when the current spill began: it is replaced now and then, to free the old one.
	lastFlush, spillStarted time.Time

	emitted, late uint64
	latest        pcapio.Time
}

var beginningOfTime = pcapio.Time{Seconds: math.MinInt64}

// Reorder sorts a capture. It yields nothing until it has read it all, unless
// o.Hold is set.
func Reorder(source pcapio.Source, o ReorderOptions) *Reordered {
	const defaultMemory = 24 << 20
	r := &Reordered{options: o, input: cursor{source: source}, firstPass: passSummary{latest: beginningOfTime}, latest: beginningOfTime}
	if o.MayShrink {
		r.latestBefore = map[int64]pcapio.Time{}
	}
	r.sorter.memoryBytes = cmp.Or(o.MemoryBytes, defaultMemory)
	r.blocks.spill = newSpill(reordering, &r.sorter.interfaces)
	return r
}

// Late returns how many packets of a stream arrived after a later one had been emitted.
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
	batch.First = r.emitted - uint64(len(batch.Packets))
	batch.Progress = r.progress
	if r.emitted < r.firstPass.packets {
		batch.Progress = int64(float64(r.progress) * float64(r.emitted) / float64(r.firstPass.packets))
	}
	return nil
}

// fill fills the builder's batch. It leaves it empty only when all has been emitted, or
// with an error.
func (r *Reordered) fill(ctx context.Context) error {
	for {
		if r.ended != nil || r.hasDuePackets() {
			if err := r.emit(ctx); err != nil || r.ended != nil || !r.builder.Empty() {
				return err
			}
		}
		if err := r.readInput(ctx); err != nil {
			return err
		}
	}
}

// hasDuePackets reports whether the earliest packet of a stream has been held long
// enough.
func (r *Reordered) hasDuePackets() bool {
	return r.options.Hold > 0 && len(r.sorter.runs) > 0 && r.lastFlush.Sub(r.sorter.runs[0].owner.flushed) >= r.options.Hold
}

// readInput handles the source's next batch, pause or end.
func (r *Reordered) readInput(ctx context.Context) error {
	reading := ctx
	holding := r.options.Hold > 0 && !r.sorter.isEmpty()
	if holding {
		reading = pcapio.WithPause(ctx, r.options.Hold/holdSteps)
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
	if now := time.Now(); r.options.Hold > 0 && now.Sub(r.lastFlush) >= r.options.Hold/holdSteps {
		r.lastFlush = now
		if now.Sub(r.spillStarted) > r.options.Hold {
			r.sorter.spill, r.spillStarted = nil, now
		}
		return r.sorter.flush(ctx)
	}
	return nil
}

func (r *Reordered) takeBatch(ctx context.Context) error {
	batch := &r.input.batch
	defer batch.Release()
	progressed := len(batch.Packets) > 0 && r.firstPass.advance(batch)
	if progressed && r.options.MayShrink && batch.Packets[0].Time().Compare(r.firstPass.latest) < 0 {
		r.latestBefore[batch.Progress] = r.firstPass.latest
	}
	r.progress = batch.Progress
	for _, block := range batch.Blocks {
		carry, err := r.unifier.Observe(&r.input.unifierInput, block)
		if carry {
			err = r.blocks.spill.addBlock(block)
		}
		if err != nil {
			return err
		}
	}
	for i, p := range batch.Packets {
		if t := p.Time(); !r.firstPass.inOrder(t) || r.options.Again == nil {
			if err := r.sorter.add(ctx, p, t, batch.InputOf(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish is called at the source's end. All that a stream sent is emitted even after
// cancellation, since a signal is how a live capture normally ends.
func (r *Reordered) finish(ctx context.Context, end error) error {
	r.unifier.End(&r.input.unifierInput)
	if err := r.input.close(); err != nil {
		return err
	}
	if r.options.Hold == 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if r.options.Again != nil && r.firstPass.packets > 0 {
		source, err := r.options.Again(notice.With(ctx, nil))
		if err == nil {
			inOrder := &secondPass{Source: source, first: r.firstPass, second: passSummary{latest: beginningOfTime}, latestBefore: r.latestBefore}
			// Position 0 wins ties, since a packet that was in order came before all others of its time.
			err = r.sorter.addRun(ctx, inOrder, 0, run{})
		}
		if err != nil {
			return err
		}
	}
	r.ended = end
	return r.sorter.finish(ctx)
}

// emit fills the batch with the packets that are due, and after the last with the statistics.
func (r *Reordered) emit(ctx context.Context) error {
	b, runs := &r.builder, &r.sorter.runs
	if r.options.Hold == 0 && len(*runs) > 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if !r.unifier.Declare(b) {
		return nil
	}
	if done, err := r.blocks.moveTo(ctx, b, &r.unifier); !done || err != nil {
		return err
	}
	for len(*runs) > 0 && !b.Full() && (r.ended != nil || r.hasDuePackets()) {
		c := (*runs)[0].cursor
		r.unifier.AddPacket(b, &c.unifierInput, c.batch.Packets[c.packet])
		b.SetInput(c.input())
		r.emitted++
		if c.time.Compare(r.latest) < 0 {
			r.late++
		} else {
			r.latest = c.time
		}
		if err := advance(ctx, runs); err != nil {
			return err
		}
	}
	if r.ended == nil || len(*runs) > 0 {
		return nil
	}
	if done := r.unifier.AddStatistics(b); done && b.Empty() {
		r.warnOfLatePackets(ctx)
	}
	return nil
}

func (r *Reordered) warnOfLatePackets(ctx context.Context) {
	hold := r.options.Hold
	if r.late == 0 || hold <= 0 {
		return
	}
	notice.Warn(ctx, fmt.Sprintf("--reorder holds a stream's packets for %v, and %s came later than that and stayed out of order; "+
		"hold them longer, as with --reorder=%v", hold, units.Counted(r.late, "packet"), 10*hold))
	r.options.Hold = 0 // so that it warns only once
}

// Close implements pcapio.Source.
func (r *Reordered) Close() error {
	return errors.Join(r.input.close(), r.sorter.close(), r.blocks.spill.spool.Close())
}

// A passSummary sums up the times of one pass over a capture, to check that the next
// pass sees the same.
type passSummary struct {
	packets, digest uint64
	latest          pcapio.Time
	progress        int64
}

// advance takes a batch with packets, and reports whether it is the first with its Progress.
func (c *passSummary) advance(batch *pcapio.Batch) bool {
	before := c.progress
	c.progress = batch.Progress
	return c.progress != before
}

// inOrder takes the next packet's time, and reports whether none before was later.
func (c *passSummary) inOrder(t pcapio.Time) bool {
	c.packets++
	c.digest = c.digest*31 + uint64(t.Seconds)<<30 + uint64(t.Nanos)
	if t.Compare(c.latest) < 0 {
		return false
	}
	c.latest = t
	return true
}

var errChanged = errors.New("an input changed while --reorder read it twice; try again on a copy that nothing changes")

// A secondPass is a source of the packets that were in order, which the first pass did
// not keep.
type secondPass struct {
	pcapio.Source
	first, second passSummary
	// latestBefore is nil unless batches may be missing.
	latestBefore map[int64]pcapio.Time
}

func (s *secondPass) Next(ctx context.Context, batch *pcapio.Batch) error {
	for quiet := notice.With(ctx, nil); s.second.packets < s.first.packets; batch.Release() {
		err := s.Source.Next(quiet, batch)
		if errors.Is(err, io.EOF) && s.latestBefore != nil {
			notice.Note(ctx, "a store lost archives while --reorder read it twice, as one does that keeps to a budget")
			return io.EOF
		}
		if err != nil {
			return cmp.Or(unlessEOF(err), errChanged)
		}
		// The first pass sorted some packets because of one that is now missing. They must not come twice.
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
