package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/session"
)

// bundleKind returns the format that a bundle's name asks for.
func (o *Output) bundleKind() (files.BundleKind, error) {
	switch extension := extensionOf(o.Path); {
	case o.Kind == ToPipe:
		return files.Frames, nil
	case extension == ".zip":
		return files.Zip, nil
	case extension == ".tar", o.Path == Standard:
		return files.Tar, nil
	}
	return 0, fmt.Errorf("the name of a bundle ends in .zip or .tar, or is - for a tar stream, but got %s", o.Path)
}

// A bundleFile is the bundle or pipe to which all tasks of a job add their files, in order.
type bundleFile struct {
	place  string
	writer *files.BundleWriter
	space  *fsys.ScratchSpace
	// file is nil for standard output.
	file *fsys.StagedFile
	// isStream is set if what has been passed on cannot be taken back.
	isStream bool
	// replacing is set if there is a bundle of this name already.
	replacing bool
	// broken is set once a task has failed in the middle of adding its files.
	broken atomic.Bool
}

// openBundle returns nil unless the job writes a bundle or a pipe.
func (r *runner) openBundle() (_ *bundleFile, err error) {
	o := &r.Output
	if !o.isBundled() {
		return nil, nil
	}
	kind, err := o.bundleKind()
	if err != nil {
		return nil, err
	}
	p := &bundleFile{place: "standard output", space: &fsys.ScratchSpace{}, isStream: true}
	var out io.Writer
	if o.Kind == ToBundle && o.Path != Standard {
		if p.file, err = createBundle(o.Path, o.Earlier == files.Delete, r.InputFiles()); err != nil {
			return nil, err
		}
		p.place, p.isStream, p.replacing, out = o.Path, p.file.IsDevice(), p.file.Replaces(), p.file
		// The usual temporary directory is often small, or memory.
		if !p.isStream && os.Getenv(fsys.TempVariable) == "" {
			p.space.Dir = filepath.Dir(p.file.Name())
		}
	} else {
		out = fsys.Adopt(o.stdout())
	}
	p.writer = files.NewBundleWriter(namedWriter{out, p.place}, kind, o.Format.Compression, p.space)
	return p, nil
}

func createBundle(path string, replace bool, inputs *fsys.Inputs) (*fsys.StagedFile, error) {
	file, err := fsys.CreateStaged(path, replace, inputs)
	if _, exists := errors.AsType[*fsys.ExistsError](err); exists {
		err = fmt.Errorf("%w; use -d to replace it", err)
	}
	return file, err
}

// namedWriter is a writer whose errors name it.
type namedWriter struct {
	out  io.Writer
	name string
}

func (e namedWriter) Write(data []byte) (int, error) {
	written, err := e.out.Write(data)
	return written, fsys.Explain("write", e.name, err)
}

func (e namedWriter) WriteVector(pieces [][]byte) error {
	return fsys.Explain("write", e.name, fsys.WriteVector(e.out, pieces))
}

// closeBundle gives a bundle its name if it is whole. One that lacks an input
// keeps its .part name, and one that cannot be read is removed.
func (r *runner) closeBundle(tasks []*task) (err error) {
	p := r.bundle
	if p == nil {
		return nil
	}
	defer func() { err = errors.Join(err, p.space.Close()) }()
	whole := !p.broken.Load() && !slices.ContainsFunc(tasks, func(t *task) bool { return !t.complete })
	if p.replacing && slices.ContainsFunc(tasks, func(t *task) bool { return t.damaged }) {
		whole = false
		r.noteNotReplaced(p.place)
	}
	keep := whole || !p.isStream && !p.broken.Load() && p.writer.Members() > 0
	if keep {
		err = p.writer.Finish()
	}
	switch {
	case p.file == nil:
		return err
	case p.isStream:
		return errors.Join(err, p.file.Close())
	case err == nil && whole:
		err = p.file.Commit()
	case err == nil && keep:
		name := p.file.Name()
		if err = errors.Join(p.file.CheckName(), p.file.Close()); err == nil {
			r.observer.Note(fmt.Sprintf("%s would lack some of the input, so the files that were made are in %s", p.place, name))
		}
	}
	for _, t := range tasks {
		t.kept = t.kept && err == nil && whole
	}
	if err != nil || !keep {
		for _, t := range tasks {
			r.observer.Retract(t.packets, t.files)
		}
		err = errors.Join(err, p.file.Discard())
	}
	return err
}

// A bundleOutput is one task's part of a bundle. A member's size is known only at the
// end, so the files are first gathered in scratch space.
type bundleOutput struct {
	*pass
	gathering *files.SpooledSet
	result    files.Result
	closed    bool
}

func (p *pass) openBundleOutput(o files.Options) (output, error) {
	gathering, err := p.bundle.writer.Spool(p.task.members, p.resources, o)
	if err != nil {
		return nil, err
	}
	return &bundleOutput{pass: p, gathering: gathering}, nil
}

func (p *bundleOutput) place() string { return p.bundle.place }

func (p *bundleOutput) file(key *session.Key) string {
	if p.Output.Kind == ToPipe {
		return Standard
	}
	return p.gathering.Name(key)
}

// run also adds the files, since no packet is written before that.
func (p *bundleOutput) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	account, err := split.Run(ctx, source, o, p.gathering.Sinks()...)
	var lost error
	p.result, lost = p.gathering.Close()
	p.closed = true
	if p.task.size() < 0 {
		ctx = context.WithoutCancel(ctx) // a signal is how a stream ends
	}
	if endingOf(err, false) != failed && lost == nil {
		lost = p.add(ctx)
		if lost == nil {
			return account, err
		}
	}
	p.result.Files = 0
	if errors.Is(lost, ctx.Err()) && lost != nil {
		lost = &split.SourceError{Err: lost}
	}
	return unconfirmed(account), failure(err, lost)
}

var errBroken = errors.New("its files were not added, because the output had failed")

func (p *bundleOutput) add(ctx context.Context) error {
	<-p.task.turn
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if p.bundle.broken.Load() {
		return fmt.Errorf("%s: %w", p.task.name(), errBroken)
	}
	err := p.bundle.writer.Add(ctx, p.gathering, p.resources.Threads)
	if err == nil && p.bundle.isStream {
		err = p.bundle.writer.Flush()
	}
	p.bundle.broken.Store(err != nil)
	return err
}

func (p *bundleOutput) willUndo(ending) bool { return false }

func (p *bundleOutput) close(ending) (_ files.Result, err error) {
	if !p.closed {
		_, err = p.gathering.Close()
	}
	return p.result, errors.Join(err, p.gathering.Free())
}
