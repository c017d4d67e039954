// Package split reads a capture, sorts its packets into buckets and hands them to sinks.
// It is a thin layer over an internal package, and gains no new names.
//
// Deprecated: use package github.com/capsplit/capsplit. Programs that use this one keep working.
package split

import (
	"context"

	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// An Account says what became of every packet:
// Read = Written + Filtered + TotalUnclassified() + Unconfirmed.
type Account = pipeline.Account

// Selected is a source that yields the packets that a run would write, with all
// the metadata, as a capture of their own. It puts selections and steps in front
// of a sink that must see a whole capture, as an archive must.
type Selected = pipeline.Selected

// A Sink receives the packets of a split. Each sink of a run sees every window,
// in capture order. Its methods are called one at a time, but concurrently with
// those of other sinks. After a sink has failed,
// none of its methods is called again.
type Sink = pipeline.Sink

// Options describe a run. The zero value sorts every packet into group.Sessions.
type Options = pipeline.Options

// A Step drops or changes the Entries of a window. It sees the windows in
// capture order, on one goroutine. Packets left without an entry count as filtered.
type Step = pipeline.Step

// A SourceError is a fault that ended the input early. Every packet before it
// has reached the sinks, and they have finished.
type SourceError = pipeline.SourceError

// Select starts reading source, which the caller closes after closing the result.
// The reading ends when ctx is cancelled. Any other sinks see the same run.
func Select(ctx context.Context, source pcapio.Source, o Options, others ...Sink) *Selected {
	return pipeline.Select(ctx, source, o, others...)
}

// Run reads source to its end, or until ctx is cancelled, and leaves it open.
// The error is a *SourceError if the input ended early, as it does on
// cancellation; any other error means that the sinks are incomplete.
func Run(ctx context.Context, source pcapio.Source, o Options, sinks ...Sink) (Account, error) {
	return pipeline.Run(ctx, source, o, sinks...)
}
