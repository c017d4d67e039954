package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// An output is where one task's packets go.
type output interface {
	// place names the output for the user.
	place() string
	// file returns the path that holds a bucket.
	file(key *bucket.Key) string
	// run feeds the output.
	run(ctx context.Context, source pcapio.Source, o pipeline.Options) (pipeline.Account, error)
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
		return handedOver{sink: p.Sink}, nil
	case ToPipe, ToBundle:
		return p.openPacked(o)
	}
	return p.openDirectory(ctx, p.task.set, o)
}

// deleteEarlier carries out -d for a task that writes nothing, since an earlier
// run's files would pass for this one's.
func (p *pass) deleteEarlier(ctx context.Context) error {
	set := p.task.set
	if set == nil || set.Earlier != files.Delete {
		return nil
	}
	if _, err := os.Stat(set.Path()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	claim, err := p.claim(ctx, set)
	if err != nil {
		return err
	}
	return claim.Release(true)
}

// nowhere only keeps the account.
type nowhere struct{}

func (nowhere) place() string           { return os.DevNull }
func (nowhere) file(*bucket.Key) string { return "" }

func (nowhere) run(ctx context.Context, source pcapio.Source, o pipeline.Options) (pipeline.Account, error) {
	return pipeline.Run(ctx, source, o)
}

func (nowhere) close(ending) (files.Result, error) { return files.Result{}, nil }

// written is an output that a files.Writer writes.
type written struct {
	path   string
	writer *files.Writer
	// audit checks that the files are still there.
	audit   func() error
	release func(finished bool) error

	result files.Result
}

func (w *written) place() string           { return w.path }
func (w *written) file(*bucket.Key) string { return w.path }

func (w *written) run(ctx context.Context, source pcapio.Source, o pipeline.Options) (pipeline.Account, error) {
	account, err := pipeline.Run(ctx, source, o, w.writer.Sinks()...)
	if lost := cmp.Or(w.closeWriter(), w.audit()); lost != nil {
		account, w.result.Files = unconfirmed(account), 0
		err = failure(err, lost)
	}
	return account, err
}

// unconfirmed takes back all that an account says was written.
func unconfirmed(account pipeline.Account) pipeline.Account {
	account.Written, account.Unconfirmed = 0, account.Written+account.Unconfirmed
	return account
}

// failure returns the error of a run that ended with err, and whose output then
// failed. That outranks a fault in the input, but not an earlier failure.
func failure(err, later error) error {
	if endingOf(err, false) == failed {
		return err
	}
	return later
}

func (w *written) closeWriter() (err error) {
	if w.writer != nil {
		w.result, err = w.writer.Close()
		w.writer = nil
	}
	return err
}

func (w *written) close(end ending) (files.Result, error) {
	err := w.closeWriter()
	return w.result, errors.Join(err, w.release(end.final() && err == nil))
}

// directory is a file for each bucket.
type directory struct {
	written
	set *files.Set
}

func (d *directory) file(key *bucket.Key) string {
	return d.path + string(os.PathSeparator) + d.set.Name(key, 1)
}

func (p *pass) openDirectory(ctx context.Context, set *files.Set, o files.Options) (*directory, error) {
	claim, err := p.claim(ctx, set)
	if err != nil {
		return nil, err
	}
	writer, err := files.NewWriter(claim, p.resources, o)
	if err != nil {
		return nil, errors.Join(err, claim.Release(false))
	}
	return &directory{written{path: set.Path(), writer: writer, audit: func() error { return files.Audit(claim) }, release: claim.Release}, set}, nil
}

func (p *pass) claim(ctx context.Context, set *files.Set) (*files.Claim, error) {
	if set.Unfinished() {
		p.noteUnfinished(set.Path())
	}
	return set.Claim(ctx)
}

func (r *runner) noteUnfinished(place string) {
	if _, noted := r.noted.LoadOrStore(filepath.Clean(place), true); noted {
		return
	}
	r.observer.Note(fmt.Sprintf("an earlier run into %s did not finish, and left its incomplete marker", place))
}

func (p *pass) openFile(ctx context.Context) (_ output, err error) {
	var file *files.OneFile
	path := p.Output.Path
	if path == Standard {
		path = "standard output"
		file, err = files.AdoptOneFile(p.Output.stdout(), path, p.Output.Format)
	} else {
		file, err = files.CreateOneFile(ctx, path, p.Output.Format, p.Output.Earlier == files.Append)
	}
	if err != nil {
		return nil, err
	}
	if file.Unfinished {
		p.noteUnfinished(path)
	}
	return &written{path: path, writer: file.Writer, audit: func() error { return files.AuditOneFile(file) }, release: file.Release}, nil
}
