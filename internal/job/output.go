package job

import (
	"context"
	"os"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/session"
)

// An output is where one task's packets go.
type output interface {
	// place names the output for the user.
	place() string
	// file returns the path that holds a bucket.
	file(key *session.Key) string
	// run feeds the output.
	run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error)
	// willUndo reports whether such an ending leaves earlier outputs in place of what was written.
	willUndo(end ending) bool
	close(end ending) (files.Result, error)
}

func (p *pass) openDestination(ctx context.Context, o files.Options) (output, error) {
	if p.skip {
		return noOutput{}, p.deleteEarlier(ctx)
	}
	switch p.Output.Kind {
	case ToArrays:
		return p.openArray(ctx)
	case ToFile:
		return p.openFile(ctx)
	case ToArchive:
		return p.openArchive()
	case ToSink:
		return sinkOutput{sink: p.Sink}, nil
	case ToPipe, ToBundle:
		return p.openBundleOutput(o)
	}
	return p.openDirectory(ctx, p.task.set, o)
}

// noOutput only keeps the account.
type noOutput struct{}

func (noOutput) place() string            { return os.DevNull }
func (noOutput) file(*session.Key) string { return "" }

func (noOutput) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	return split.Run(ctx, source, o)
}

func (noOutput) willUndo(ending) bool { return false }

func (noOutput) close(ending) (files.Result, error) { return files.Result{}, nil }

// sinkOutput is the output of a job whose packets go to a sink of the caller's.
type sinkOutput struct {
	noOutput
	sink split.Sink
}

func (t sinkOutput) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	return split.Run(ctx, source, o, t.sink)
}
