package job

import (
	"context"
	"errors"
	"io/fs"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// A Subject is what a command looks into: one input, or several merged.
type Subject struct {
	runner *runner
	task   *task
}

// Subjects finds the job's inputs as a split would. The observer hears of
// progress and notes, and through Done only of directories that cannot be read.
func (j *Job) Subjects(ctx context.Context, observer Observer) ([]Subject, error) {
	r := &runner{Job: *j, observer: observer}
	r.Selection = filter.Selection{} // sessions are numbered in the whole capture
	inputs, err := r.find(ctx)
	if err != nil {
		return nil, err
	}
	if j.Input.Merge {
		return []Subject{{r, &task{inputs: inputs}}}, nil
	}
	var subjects []Subject
	for i := range inputs {
		subjects = append(subjects, Subject{r, &task{inputs: inputs[i : i+1]}})
	}
	return subjects, nil
}

// Name returns the subject as messages spell it.
func (s Subject) Name() string { return s.task.name() }

// open opens a subject that is not merged, without interpreting it.
func (s Subject) open() (*pcapio.Input, error) { return pcapio.OpenInput(s.task.inputs[0].path) }

// begin announces that the subject is about to be read, and returns what reports its progress.
func (s Subject) begin() func(pipeline.Account) {
	s.runner.observer.Begin(s.task.size())
	return s.runner.progress()
}

// withIndex calls use with the subject's index, if it has one that can be used.
func (s Subject) withIndex(ctx context.Context, use func(*archive.Index)) {
	first := s.task.inputs[0]
	if len(s.task.inputs) > 1 || first.path == Standard || first.live() || s.runner.Buckets.Tunnel != dissect.TunnelDefault {
		return
	}
	in, err := s.open()
	if err != nil {
		return // reading the packets will say why
	}
	defer in.Close()
	ix, err := archive.OpenIndex(ctx, in)
	if s.doWithout(err); ix == nil {
		return
	}
	defer ix.Close()
	use(ix)
}

// doWithout tells of a fault in an index, if there is one.
func (s Subject) doWithout(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		s.runner.observer.Note(err.Error() + "; reading the packets instead")
	}
}

// scan runs a source into sinks, by session, and closes it. If complete, the sinks
// have seen all that there is, and an error is a cut or damage at the input's end,
// or the signal that is a stream's ordinary end.
func (s Subject) scan(ctx context.Context, source *source, steps []pipeline.Step, sinks ...pipeline.Sink) (complete bool, err error) {
	o := pipeline.Options{Tunnel: s.runner.Buckets.Tunnel, Steps: steps, Threads: s.runner.Tuning.Threads, Progress: s.begin()}
	_, err = pipeline.Run(ctx, source, o, sinks...)
	err = errors.Join(err, source.Close())
	return err == nil || endedByItsContent(err) || s.task.size() < 0 && errors.Is(err, context.Canceled), err
}

// WriteSidecar indexes a plain capture, and returns the sidecar's name if it was written.
func (s Subject) WriteSidecar(ctx context.Context) (string, pipeline.Account, error) {
	in, err := s.open()
	if err != nil {
		return "", pipeline.Account{}, err
	}
	r := s.runner
	account, err := archive.WriteSidecar(ctx, in, archive.SidecarOptions{
		Read: r.Input.Read, NoSecondaryIndex: r.Output.NoSecondaryIndex, Threads: r.Tuning.Threads, Progress: s.begin(),
	})
	if _, cut := errors.AsType[*pcapio.CutError](err); err != nil && !cut {
		return "", account, err
	}
	return s.Name() + archive.SidecarSuffix, account, err
}

// Verify checks every byte of an archive.
func (s Subject) Verify(ctx context.Context) (archive.Report, error) {
	in, err := s.open()
	if err != nil {
		return archive.Report{}, err
	}
	return archive.Verify(ctx, in)
}

// Recover stores the intact segments of an archive in the job's archive.
func (s Subject) Recover(ctx context.Context) (account pipeline.Account, losses []archive.Loss, err error) {
	in, err := s.open()
	if err != nil {
		return account, nil, err
	}
	salvager, err := archive.Salvage(ctx, in)
	if err != nil {
		return account, nil, err
	}
	r := s.runner
	writer, err := CreateArchive(r.Output.Path, archive.Options{
		Group: salvager.Group, NoSecondaryIndex: r.Output.NoSecondaryIndex, Threads: r.Tuning.Threads,
		Replace: r.Output.Earlier == files.Delete, Inputs: []fs.FileInfo{s.task.inputs[0].info},
	})
	if err != nil {
		return account, nil, errors.Join(err, salvager.Close())
	}
	account, err = pipeline.Run(ctx, salvager, pipeline.Options{Threads: r.Tuning.Threads, Progress: s.begin()}, writer)
	if err == nil {
		losses = salvager.Losses()
	}
	if err = errors.Join(err, salvager.Close()); err == nil {
		err = writer.Commit()
	}
	return account, losses, errors.Join(err, writer.Close())
}
