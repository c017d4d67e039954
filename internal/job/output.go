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
		return nowhere{}, p.deleteEarlier(ctx)
	}
	switch p.Output.Kind {
	case ToArrays:
		return p.openArray(ctx)
	case ToFile:
		return p.openFile(ctx)
	case ToArchive:
		return p.openArchive()
	case ToSink:
		return toSink{sink: p.Sink}, nil
	case ToPipe, ToBundle:
		return p.openPacked(o)
	}
	return p.openDirectory(ctx, p.task.set, o)
}

// nowhere only keeps the account.
type nowhere struct{}

func (nowhere) place() string            { return os.DevNull }
func (nowhere) file(*session.Key) string { return "" }

func (nowhere) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	return split.Run(ctx, source, o)
}

func (nowhere) willUndo(ending) bool { return false }

func (nowhere) close(ending) (files.Result, error) { return files.Result{}, nil }

// toSink is the output of a job whose packets go to a sink of the caller's.
type toSink struct {
	nowhere
	sink split.Sink
}

func (t toSink) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	return split.Run(ctx, source, o, t.sink)
}
