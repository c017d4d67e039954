// Package split reads a capture, sorts its packets into buckets and hands them to sinks.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package split

import (
	"context"
	"time"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// An Account says what became of every packet:
// Read = Written + Filtered + TotalUnclassified() + Unconfirmed.
type Account = pipeline.Account

// A Sink receives the packets of a split. Each sink of a run sees every window,
// in capture order. Its methods are called one at a time, but concurrently with
// those of other sinks. After a sink has failed,
// none of its methods is called again.
type Sink = pipeline.Sink

// Options describe a run. The zero value sorts every packet into group.Sessions.
type Options struct {
	Group     *group.Group
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Steps are applied in turn to each window, after grouping.
	Steps []Step

	// Threads is how many windows are dissected at once; 0 means one for each core.
	Threads int
	// Serial runs the stages in turn, with one window under way.
	Serial bool
	// FlushEvery, if set, is the longest that a packet of a live stream may take
	// to leave the sinks. A pause of that long also ends the wait for a first fragment.
	FlushEvery time.Duration
	// Progress, if set, is told the account so far after each window.
	Progress func(Account)
}

// A Step drops or changes the Entries of a window. It sees the windows in
// capture order, on one goroutine. Packets left without an entry count as filtered.
type Step = pipeline.Step

// A SourceError is a fault that ended the input early. Every packet before it
// has reached the sinks, and they have finished.
type SourceError = pipeline.SourceError

// Run reads source to its end, or until ctx is cancelled, and leaves it open.
// The error is a *SourceError if the input ended early, as it does on
// cancellation; any other error means that the sinks are incomplete.
func Run(ctx context.Context, source pcapio.Source, o Options, sinks ...Sink) (Account, error) {
	return pipeline.Run(ctx, source, o.internal(), sinks...)
}

func (o Options) internal() pipeline.Options {
	return pipeline.Options{
		Group: o.Group, Selection: o.Selection, Tunnel: o.Tunnel, Steps: o.Steps,
		Threads: o.Threads, Serial: o.Serial, FlushEvery: o.FlushEvery, Progress: o.Progress,
	}
}
