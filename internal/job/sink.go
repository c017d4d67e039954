package job

import (
	"context"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// handedOver is the output of a job whose packets go to a sink of the caller's.
type handedOver struct {
	nowhere
	sink split.Sink
}

func (h handedOver) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	return split.Run(ctx, source, o, h.sink)
}
