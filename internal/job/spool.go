package job

import (
	"context"
	"errors"
	"slices"
)

// spools has the streams of which a copy is kept, to be read more than once.
type spools map[*input]struct{}

func (r *runner) needsSpool(t *task) bool {
	return r.needsCensus() && slices.ContainsFunc(t.inputs, (*input).live)
}

// fill copies the task's streams until they end or ctx is cancelled.
func (s spools) fill(ctx context.Context, t *task) error {
	for _, in := range t.inputs {
		if !in.live() {
			continue
		}
		s[in] = struct{}{}
		if err := in.Keep(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s spools) close() (err error) {
	for in := range s {
		err = errors.Join(err, in.Forget())
	}
	return err
}
