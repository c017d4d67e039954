package job

import (
	"context"

	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// handedOver is the output of a job whose packets go to a sink of the caller's.
type handedOver struct {
	nowhere
	sink pipeline.Sink
}

func (h handedOver) run(ctx context.Context, source pcapio.Source, o pipeline.Options) (pipeline.Account, error) {
	return pipeline.Run(ctx, source, o, h.sink)
}
