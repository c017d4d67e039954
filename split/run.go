// Package split reads a capture, selects packets, sorts them
// into buckets and hands them to sinks:
//
//	source ─▶ dissect, select, key ─▶ fragments ─▶ steps ─▶ account ─▶ sink
//	 in turn       on all cores        in order    see Step           ├▶ sink
//	                                                                  └▶ …
//
// What travels is a session.Batch of a few thousand packets, so locks and calls
// through interfaces are paid for each window and never for a packet. A window's
// packets point into the source's memory, which is given back as soon as the last
// sink has seen them. No result depends on the number of threads or on where the
// windows fall.
package split

import (
	"context"
	"runtime"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// Options describe a run. The zero value sorts every packet into group.Sessions.
type Options struct {
	Group     *group.Group
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Steps are applied in turn to each window, after grouping.
	Steps []Step
	// Edited says that some step changes the bytes of packets.
	Edited bool
	// Buckets is the tracker among the Steps whose marks fit the entries that the
	// sinks get. Each sink that is a TrackedSink is told of it.
	Buckets *session.Tracker
	// Recapture, if set, gives the sinks a capture of its own.
	Recapture *Recapture

	// Threads is how many windows are dissected at once; 0 means one for each core.
	Threads int
	// Serial runs the stages in turn, with one window under way.
	Serial bool
	// FlushEvery, if set, is the longest that a packet of a live stream may take
	// to leave the sinks, unless it waits behind a fragment for the first one.
	FlushEvery time.Duration
	// FragmentWait, if set, is the longest that such a wait lasts.
	FragmentWait time.Duration
	// Progress, if set, is told the account so far after each window.
	Progress func(Account)
}

// A SourceError is a fault that ended the input early. Every packet before it
// has reached the sinks, and they have finished.
type SourceError struct{ Err error }

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

// Run reads source to its end, or until ctx is cancelled, and leaves it open.
// The error is a *SourceError if the input ended early, as it does on
// cancellation; any other error means that the sinks are incomplete.
func Run(ctx context.Context, source pcapio.Source, o Options, sinks ...Sink) (Account, error) {
	if o.Group == nil {
		o.Group = group.Sessions()
	}
	if o.Threads <= 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	if o.Group.Has(group.ByRole) {
		sessions := session.New(session.Options{Threads: o.Threads})
		o.Group, o.Steps = group.Sessions(), append([]Step{sessions, Regroup(o.Group, sessions)}, o.Steps...)
	}
	return newPipeline(source, o, sinks).run(ctx)
}
