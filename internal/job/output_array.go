package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/session"
)

// arrayOutput is a NumPy array with a row for each bucket. It has a manifest beside
// it, unless the job has one manifest for all.
type arrayOutput struct {
	pass  *pass
	claim *files.Transaction
	data  *os.File
	sink  *dataset.ArraySink
	// ownManifest is unset if the job has one manifest for all.
	ownManifest       bool
	closed, displaced bool
}

// ArrayOptions returns the shape of the rows that the job asks for.
func (j *Job) ArrayOptions() dataset.ArrayOptions {
	return dataset.ArrayOptions{
		Bytes: j.Limits.FirstBytes, Packets: j.Limits.FirstPackets, PacketBytes: j.Limits.SnapLength, Layer: j.Output.Layer,
		Bare: j.Limits.Mask == dissect.MaskAll,
	}
}

func (p *pass) openArray(ctx context.Context) (_ output, err error) {
	a := &arrayOutput{pass: p, ownManifest: p.Output.Manifest == ""}
	if a.claim, err = p.claim(ctx, p.task.set); err != nil {
		return nil, err
	}
	if a.data, err = a.claim.Create(p.task.set.Exact[0]); err != nil {
		return nil, errors.Join(err, a.claim.Release(false))
	}
	if a.sink, err = dataset.NewArraySink(a.data, p.ArrayOptions()); err != nil {
		return nil, errors.Join(err, a.data.Close(), a.claim.Release(false))
	}
	return a, nil
}

func (a *arrayOutput) place() string            { return a.pass.task.set.Path() }
func (a *arrayOutput) file(*session.Key) string { return a.data.Name() }

// run also closes the file, since no row can be loaded before all are stored.
func (a *arrayOutput) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	account, err := split.Run(ctx, source, o, dataset.TrackedArraySink{ArraySink: a.sink})
	if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Path == a.data.Name() {
		err = fsys.Explain("write", fault.Path, fault)
	}
	named, _ := fsys.StillNamed(a.data)
	a.displaced = !named
	if a.displaced && endingOf(err, false) != failed {
		err = fmt.Errorf("%s was removed or replaced during the run; run again with -d", a.data.Name())
	}
	if closeErr := a.data.Close(); closeErr != nil && endingOf(err, false) != failed {
		err = fsys.Explain("finish writing", a.data.Name(), closeErr)
	}
	a.closed = true
	if endingOf(err, false) == failed {
		account.Written, account.Unconfirmed = 0, account.Written+account.Unconfirmed
	}
	return account, err
}

func (a *arrayOutput) willUndo(end ending) bool { return keepsEarlier(a.claim, end) }

func (a *arrayOutput) close(end ending) (result files.Result, err error) {
	if !a.closed {
		err = a.data.Close()
	}
	paths := []string{a.data.Name()}
	if end == failed { // its header is written last, so what there is could not be loaded
		err = errors.Join(err, a.discard())
	} else if a.ownManifest {
		paths, err = append(paths, filepath.Join(a.place(), a.pass.task.set.Exact[1])), a.writeManifest()
	}
	if end != failed {
		result.Files = 1
	}
	if err != nil {
		end = failed
	}
	result, releaseErr := a.pass.release(a.claim, a.place(), end, result)
	if wrote := a.pass.Output.Wrote; wrote != nil && end != failed && !result.Undone {
		for _, path := range paths {
			wrote(path)
		}
	}
	return result, errors.Join(err, releaseErr)
}

// discard leaves alone a file that has taken the array's name.
func (a *arrayOutput) discard() error {
	if a.displaced {
		return nil
	}
	return os.Remove(a.data.Name())
}

func (a *arrayOutput) writeManifest() error {
	file, err := a.claim.Create(a.pass.task.set.Exact[1])
	if err != nil {
		return err
	}
	layout, _ := a.pass.ManifestLayout() // openManifest has checked it
	m := newManifest(file, file.Name(), layout)
	return errors.Join(m.add(a.pass.rows.rows(nil, a.file)), m.close(true))
}
