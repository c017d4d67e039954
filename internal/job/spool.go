package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// spools holds a temporary copy of each stream that has to be read twice.
type spools map[*input]*spool

type spool struct {
	*fsys.Scratch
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
		file, err := fsys.CreateScratch()
		if err != nil {
			return fmt.Errorf("%w; set %s to a directory with room for the stream", fsys.Explain("write in", os.TempDir(), err), fsys.TempVariable)
		}
		s[in] = &spool{Scratch: file}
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
	}
	return err
}
