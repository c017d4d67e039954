package split

import (
	"context"

	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// Selected is a source that yields the packets that a run would write, with all
// the metadata, as a capture of their own.
type Selected = pipeline.Selected

// Select starts reading source, which the caller closes after closing the result.
// The reading ends when ctx is cancelled. Any other sinks see the same run.
func Select(ctx context.Context, source pcapio.Source, o Options, others ...Sink) *Selected {
	return pipeline.Select(ctx, source, o.internal(), others...)
}
