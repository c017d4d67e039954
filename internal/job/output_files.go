package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/session"
)

// A claim is the right to write some files: a files.Claim or a files.OneFile.
type claim interface {
	Audit() error
	Replaces() bool
	CanUndo() bool
	Release(finished bool) error
	Undone() bool
}

// keepsEarlier reports whether a claim's earlier outputs stay. Nothing is replaced
// from a damaged input, since they may be the only whole copy.
func keepsEarlier(c claim, end ending) bool {
	return end == damaged && c.Replaces() || !end.final() && c.CanUndo()
}

// release ends a claim, and returns what is left of the result.
func (p *pass) release(c claim, place string, end ending, result files.Result) (files.Result, error) {
	err := c.Release(end.final() && !keepsEarlier(c, end))
	switch _, leftover := errors.AsType[*fsys.CleanupError](err); {
	case leftover:
		p.observer.Warning(err.Error())
		return result, nil
	case !c.Undone():
		return result, err
	case end == damaged:
		p.noteNotReplaced(place)
	case err == nil:
		p.observer.Note(fmt.Sprintf("%s is as it was before this run, since earlier outputs are kept until the new ones are whole", place))
	}
	return files.Result{Undone: true}, err
}

func (r *runner) noteNotReplaced(place string) {
	r.observer.Note(place + " is not replaced from a damaged input; use --salvage, or choose another name")
}

// fileOutput is an output that a files.Writer writes.
type fileOutput struct {
	pass   *pass
	path   string
	writer *files.Writers
	claim  claim

	result files.Result
}

func (w *fileOutput) place() string            { return w.path }
func (w *fileOutput) file(*session.Key) string { return w.path }

func (w *fileOutput) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	account, err := split.Run(ctx, source, o, w.writer.Sinks()...)
	if lost := cmp.Or(w.closeWriter(), w.claim.Audit()); lost != nil {
		account, w.result.Files = unconfirmed(account), 0
		err = failure(err, lost)
	}
	return account, err
}

// unconfirmed takes back all that an account says was written.
func unconfirmed(account split.Account) split.Account {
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

func (w *fileOutput) willUndo(end ending) bool { return keepsEarlier(w.claim, end) }

func (w *fileOutput) closeWriter() (err error) {
	if w.writer != nil {
		w.result, err = w.writer.Close()
		w.writer = nil
	}
	return err
}

func (w *fileOutput) close(end ending) (files.Result, error) {
	err := w.closeWriter()
	if err != nil {
		end = failed
	}
	result, releaseErr := w.pass.release(w.claim, w.path, end, w.result)
	return result, errors.Join(err, releaseErr)
}

// directoryOutput is a file for each bucket.
type directoryOutput struct {
	fileOutput
	set *files.Set
	// pending are the paths for Output.Wrote, while they may still be taken back.
	pending   []string
	pendingMu sync.Mutex
}

func (d *directoryOutput) notePending(path string) {
	d.pendingMu.Lock()
	defer d.pendingMu.Unlock()
	d.pending = append(d.pending, path)
}

func (d *directoryOutput) close(end ending) (files.Result, error) {
	result, err := d.fileOutput.close(end)
	if !result.Undone {
		for _, path := range d.pending {
			d.pass.Output.Wrote(path)
		}
	}
	return result, err
}

func (d *directoryOutput) file(key *session.Key) string {
	return d.path + string(os.PathSeparator) + d.set.Name(key, 1)
}

func (p *pass) openDirectory(ctx context.Context, set *files.Set, o files.Options) (*directoryOutput, error) {
	claim, err := p.claim(ctx, set)
	if err != nil {
		return nil, err
	}
	d := &directoryOutput{fileOutput: fileOutput{pass: p, path: set.Path(), claim: claim}, set: set}
	if o.Wrote != nil && claim.CanUndo() {
		o.Wrote = d.notePending
	}
	if d.writer, err = claim.Writers(p.resources, o); err != nil {
		return nil, errors.Join(err, claim.Release(false))
	}
	return d, nil
}

func (p *pass) claim(ctx context.Context, set *files.Set) (*files.Transaction, error) {
	if set.Unfinished() {
		p.noteUnfinished(set.Path())
	}
	return set.Begin(ctx)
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
		file, err = files.CreateOneFile(ctx, path, p.Output.Format, fsys.TargetOptions{
			Inputs: p.InputFiles(), Append: p.Output.Earlier == files.Append, Live: p.task.size() < 0,
		})
	}
	if err != nil {
		return nil, err
	}
	if file.Unfinished {
		p.noteUnfinished(path)
	}
	return &fileOutput{pass: p, path: path, writer: file.Writers, claim: file}, nil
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
