package job

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/session"
)

// An archiveOutput is the output of --archive.
type archiveOutput struct {
	path   string
	writer *archive.Writer
	// live is set for a stream, whose ordinary end is a signal.
	live bool
	// replacing is set if there is an archive of this name already.
	replacing bool
	runner    *runner
}

func (p *pass) openArchive() (output, error) {
	o := archive.Options{
		Level: p.Output.archiveLevel(), Group: p.Buckets.Group, NoSecondaryIndex: p.Output.NoSecondaryIndex,
		Threads: p.resources.Threads, Replace: p.Output.Earlier == files.Delete, Inputs: p.InputFiles(),
		Verify: p.Output.Verify,
	}
	if !p.Selection.IsEmpty() {
		o.Origin |= archive.FromSelection
	}
	if IsStandardOutput(p.Output.Path) {
		if o.Verify {
			return nil, errors.New("--verify cannot read standard output back; store the archive in a file")
		}
		return &archiveOutput{path: "standard output", writer: archive.NewWriter(p.Output.stdout(), o), live: true}, nil
	}
	writer, err := createArchive(p.Output.Path, o)
	if err != nil {
		return nil, err
	}
	earlier, err := os.Stat(p.Output.Path)
	replacing := err == nil && earlier.Mode().IsRegular()
	return &archiveOutput{path: p.Output.Path, writer: writer, live: p.task.size() < 0, replacing: replacing, runner: p.runner}, nil
}

// createArchive is archive.Create with errors that name the options to use.
func createArchive(path string, o archive.Options) (*archive.Writer, error) {
	writer, err := archive.Create(path, o)
	if exists, ok := errors.AsType[*archive.ExistsError](err); ok && exists.Unfinished {
		err = fmt.Errorf("%w; save its packets with capsplit recover, or use -d to replace it", err)
	} else if ok {
		err = fmt.Errorf("%w; use -d to replace it", err)
	}
	return writer, err
}

func (s *archiveOutput) place() string            { return s.path }
func (s *archiveOutput) file(*session.Key) string { return s.path }

func (s *archiveOutput) run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	return s.writer.Run(ctx, source, o)
}

func (s *archiveOutput) willUndo(end ending) bool { return s.replacing && !s.commits(end) }

func (s *archiveOutput) commits(end ending) bool {
	return end == finished || end == damaged && !s.replacing || end == stopped && s.live
}

func (s *archiveOutput) close(end ending) (result files.Result, err error) {
	if s.commits(end) {
		if err = s.writer.Commit(); err == nil {
			result.Files = 1
		}
	}
	kept := s.writer.Part()
	err = errors.Join(err, s.writer.Close())
	if end == damaged && s.replacing {
		s.runner.noteNotReplaced(s.path)
	}
	if kept != "" {
		s.runner.observer.Note("the packets that were stored are in " + kept)
	}
	return result, err
}
