package query

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A Source is what a query is put to: one input, or several that are merged by time.
type Source struct {
	Inputs  []*open.Input
	Options open.Options
	// Shallow tests conditions at the depth of Options, and not inside every tunnel.
	Shallow bool
	// Read runs the pipeline over all inputs, with the Selection, Innermost and Steps of the options.
	// Damage and a cut end it without an error, since the job's last reading reports them.
	Read func(context.Context, split.Options) error
	// ReadAround is Read for steps that need every packet. The indexes keep at least those of around.
	ReadAround func(ctx context.Context, around filter.Selection, o split.Options) error
	// Threads is how many cores such a reading may use; 0 means all.
	Threads int
}

// errNeedsPackets says that the indexes are sound, but cannot answer.
var errNeedsPackets = errors.New("the indexes cannot answer")

// store returns the source's only input if that is a store, and otherwise nil.
func (s *Source) store() *store.Snapshot {
	if len(s.Inputs) > 1 {
		return nil
	}
	return s.Inputs[0].Store()
}

// isOneFile reports whether the source is its own only part, so that an index's IDs are the source's.
func (s *Source) isOneFile() bool { return len(s.Inputs) == 1 && s.store() == nil }

// parts returns the source's files, each of which may have an index. It may leave
// out a store's archives that have no bearing on a selection.
func (s *Source) parts(selection filter.Selection) (parts []*open.Input) {
	if len(s.Inputs) > 1 {
		selection = filter.Selection{} // another input's fragments may bear on any archive
	}
	for _, in := range s.Inputs {
		parts = append(parts, in.Parts(selection)...)
	}
	return parts
}

// openIndex fails with errNeedsPackets if a part has no index that describes its packets.
func (s *Source) openIndex(ctx context.Context, part *open.Input) (*open.Indexed, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ix, err := open.Index(ctx, part, s.Options)
	if ix == nil && err == nil {
		return nil, errNeedsPackets
	}
	return ix, err
}

// withIndex calls use with a part's index, and closes that again.
func (s *Source) withIndex(ctx context.Context, part *open.Input, use func(*archive.Index) error) error {
	ix, err := s.openIndex(ctx, part)
	if err != nil {
		return err
	}
	defer ix.Close()
	return use(ix.Index)
}

// noteUnusable tells the user why an index was given up, unless it merely could not answer.
func noteUnusable(ctx context.Context, err error) {
	if !errors.Is(err, errNeedsPackets) && !errors.Is(err, context.Canceled) {
		notice.Note(ctx, err.Error()+"; reading the packets instead")
	}
}

// readQuietly runs the pipeline over some inputs, apart from the job's own readings.
// Those give any notices, and report any fault.
func (s *Source) readQuietly(ctx context.Context, inputs []*open.Input, o open.Options, steps []split.Step, sinks ...split.Sink) error {
	ctx = notice.With(ctx, nil)
	capture, err := open.Read(ctx, inputs, o)
	if err == nil {
		_, err = split.Run(ctx, capture, split.Options{Selection: capture.Selection, Tunnel: o.Tunnel, Threads: s.Threads, Steps: steps}, sinks...)
		err = errors.Join(err, capture.Close())
	}
	if err != nil {
		return errors.Join(errNeedsPackets, err)
	}
	return nil
}

// workers returns how many indexes may be read at once.
func (s *Source) workers() int {
	if s.Options.Threads == 0 {
		return runtime.GOMAXPROCS(0)
	}
	return min(s.Options.Threads, runtime.GOMAXPROCS(0))
}

// inParallel calls work with each number below count, on the source's workers, until it fails.
func (s *Source) inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range s.workers() {
		workers.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < count; i = int(taken.Add(1)) - 1 {
				if err := work(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

// IndexedTimes calls use with the earliest and latest time of each part whose index tells them.
func (s *Source) IndexedTimes(ctx context.Context, use func(filter.Span)) {
	for _, in := range s.Inputs {
		if snapshot := in.Store(); snapshot != nil && s.Options.UsesIndexes(in) {
			snapshot.Times(use)
			continue
		}
		_ = s.withIndex(notice.With(ctx, nil), in, func(ix *archive.Index) error { // without an index, all packets are read
			if facts := ix.Facts(); facts.Packets > 0 {
				use(filter.Span{First: facts.Earliest, Last: facts.Latest})
			}
			return nil
		})
	}
}

// IsIndexed reports whether the source is one file with a usable index.
func (s *Source) IsIndexed(ctx context.Context) bool {
	return s.isOneFile() && s.withIndex(ctx, s.Inputs[0], func(*archive.Index) error { return nil }) == nil
}

// CanLookUpIDs reports whether IDs works after a reading that an index has narrowed.
// If not, sessions can be numbered only by reading every packet.
func (s *Source) CanLookUpIDs() bool {
	return s.lacksIDs() || s.isOneFile() && s.Options.Tunnel == dissect.TunnelDefault
}

// lacksIDs reports whether the source is a store that has lost its start, or is still
// recorded. Its IDs number only the sessions of one result.
func (s *Source) lacksIDs() bool { return s.store() != nil && s.store().Unnumbered() != "" }

// IDs returns the session ID of each flow of a narrowed reading, which come in order of first packet.
func (s *Source) IDs(ctx context.Context, flows []dissect.Flow) (ids []uint64, err error) {
	if s.lacksIDs() {
		var sessions session.Numberer
		for i := range flows {
			number, _ := sessions.Number(&flows[i])
			ids = append(ids, uint64(number))
		}
		return ids, nil
	}
	// The rows of a reading that a signal has ended need their IDs too.
	ctx = notice.With(context.WithoutCancel(ctx), nil)
	err = s.withIndex(ctx, s.Inputs[0], func(ix *archive.Index) error {
		ids, err = ix.IDs(flows)
		return err
	})
	if errors.Is(err, errNeedsPackets) {
		err = fmt.Errorf("the index of %s has gone during the run; run again", s.Inputs[0].Name())
	}
	return ids, err
}
