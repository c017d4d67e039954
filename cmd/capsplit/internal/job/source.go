package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// A source is a task's packets, with the selection that is left to apply after
// an index has done its part.
type source struct {
	pcapio.Source
	selection filter.Selection
	group     string
}

// open begins to read a task's inputs, taking streams from spools if there are any.
func (r *runner) open(ctx context.Context, t *task, spools spools) (*source, error) {
	query := archive.Query{Read: r.Input.Read, Tunnel: r.Buckets.Tunnel, Threads: r.Tuning.Threads}
	if len(t.inputs) == 1 {
		query.Selection = r.Selection
		capture, err := spools.open(ctx, t.inputs[0], query)
		if err != nil {
			return nil, err
		}
		if capture.Warning != nil {
			r.observer.Note(capture.Warning.Error())
		}
		return &source{capture, capture.Selection, capture.Group}, nil
	}
	// A merge numbers only the packets that it is given.
	if t.group != nil && t.group.Name() != "packets" {
		query.Selection, query.Merged = r.Selection, true
	}
	var openers []func(context.Context) (pcapio.Source, error)
	for _, in := range t.inputs {
		var warned sync.Once
		openers = append(openers, func(ctx context.Context) (pcapio.Source, error) {
			capture, err := spools.open(ctx, in, query)
			if err != nil {
				return nil, err
			}
			if capture.Warning != nil {
				warned.Do(func() { r.observer.Note(capture.Warning.Error()) })
			}
			return capture, nil
		})
	}
	merged, err := pcapio.Merge(ctx, openers)
	if err != nil {
		return nil, err
	}
	return &source{Source: merged, selection: r.Selection}, nil
}

// spools holds a temporary copy of each stream that has to be read twice.
type spools map[*input]*spool

type spool struct {
	*os.File
	name string
	size int64
}

func (r *runner) needsSpool(t *task) bool {
	return r.needsCensus() && slices.ContainsFunc(t.inputs, (*input).live)
}

func (s spools) open(ctx context.Context, in *input, query archive.Query) (*archive.Capture, error) {
	if copied := s[in]; copied != nil {
		return archive.Open(ctx, pcapio.NewInput(copied.name, io.NewSectionReader(copied, 0, copied.size)), query)
	}
	return open(ctx, in.path, query)
}

// fill copies the task's streams until they end or ctx is cancelled.
func (s spools) fill(ctx context.Context, t *task) error {
	for _, in := range t.inputs {
		if !in.live() {
			continue
		}
		file, err := os.CreateTemp("", "capsplit-spool-")
		if err != nil {
			return fmt.Errorf("%w; set %s to a directory with room for the stream", fsys.Explain("write in", os.TempDir(), err), fsys.TempVariable)
		}
		s[in] = &spool{File: file}
		_ = os.Remove(file.Name()) // where this works, not even a kill leaves the copy behind
		if err := s[in].copyFrom(ctx, in.path); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) copyFrom(ctx context.Context, path string) error {
	in, err := pcapio.OpenInput(path)
	if err != nil {
		return err
	}
	defer in.Close()
	s.name = in.Name()
	// A blocked read cannot be interrupted, so it is left behind a pipe that can.
	from, to := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(to, in, make([]byte, 1<<20))
		to.CloseWithError(err)
	}()
	defer from.Close()
	defer context.AfterFunc(ctx, func() { to.Close() })()
	if s.size, err = io.CopyBuffer(struct{ io.Writer }{s.File}, from, make([]byte, 1<<20)); err != nil {
		return fmt.Errorf("cannot keep a copy of %s in %s: %w; set %s to a directory with room for it", s.name, os.TempDir(), fsys.Cause(err), fsys.TempVariable)
	}
	return nil
}

func (s spools) close() (err error) {
	for _, copied := range s {
		err = errors.Join(err, copied.Close())
		_ = os.Remove(copied.Name()) // already gone, except on Windows
	}
	return err
}
