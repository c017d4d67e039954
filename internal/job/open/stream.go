package open

import (
	"context"
	"io"

	"github.com/capsplit/capsplit/internal/fsys"
)

// Keep copies a stream, until it ends or ctx is cancelled, so that it can be read
// any number of times. Forget must be called.
func (in *Input) Keep(ctx context.Context) error {
	const bufferBytes = 1 << 20
	raw, err := in.Raw()
	if err != nil {
		return err
	}
	defer raw.Close()
	in.kept = fsys.NewSpool("reading "+raw.Name()+" more than once", bufferBytes)
	// A blocked read cannot be interrupted, so a goroutine does it, and writes to a pipe that can be closed.
	from, to := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(to, raw, make([]byte, bufferBytes))
		to.CloseWithError(err)
	}()
	defer from.Close()
	defer context.AfterFunc(ctx, func() { to.Close() })()
	_, err = io.CopyBuffer(in.kept, from, make([]byte, bufferBytes))
	return err
}

// Forget frees what Keep or Inspect has kept of the input.
func (in *Input) Forget() error {
	kept := in.kept
	in.kept, in.content = nil, nil
	if kept == nil {
		return nil
	}
	return kept.Close()
}
