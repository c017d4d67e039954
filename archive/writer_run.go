package archive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// Run stores what a split with these options would write, and ends the archive
// unless writing fails. Its error is that of split.Run, and its account
// counts as written only the packets that a reader can get back. If the source
// has a method Origin, the archive inherits what that gives at the end.
func (w *Writer) Run(ctx context.Context, source pcapio.Source, o split.Options) (split.Account, error) {
	account, err := split.Run(ctx, source, w.adapt(o), sink{w})
	_, endedEarly := errors.AsType[*split.SourceError](err)
	if err == nil || endedEarly {
		w.origin |= originOf(source, account, err)
		if endErr := w.end(ctx); endErr != nil {
			err = endErr
		}
	}
	_ = w.stop() // err already has any failure
	accepted := account.Written + account.Unconfirmed
	account.Written = w.readable()
	account.Unconfirmed = accepted - account.Written
	return account, err
}

// adapt makes the split dissect and track the selected and edited packets again, so
// that the index describes them as they are stored.
func (w *Writer) adapt(o split.Options) split.Options {
	// Segments are sealed on time even if flushes are asked for less often.
	o.FlushEvery = min(o.FlushEvery, time.Second)
	o.Redissection = w.index.Redissection()
	w.live = o.FlushEvery > 0
	w.mayHold = o.Selection.IsEmpty() && len(o.Steps) == 0
	if o.Edited {
		w.origin |= FromEdits
	}
	return o
}

// originOf returns how a split's output differs from the capture that was taken.
func originOf(source pcapio.Source, account split.Account, ended error) (origin Origin) {
	if known, ok := source.(interface{ Origin() Origin }); ok {
		origin = known.Origin()
	}
	if _, cut := errors.AsType[*pcapio.CutError](ended); cut || isDamage(ended) {
		origin |= FromDamaged
	}
	if account.Written < account.Read {
		origin |= FromSelection
	}
	return origin
}

// readable returns how many packets are in whole segments of a file that has a name.
func (w *Writer) readable() uint64 {
	if w.file != nil && errors.Is(w.file.CheckName(), fsys.ErrVanished) {
		return 0
	}
	return min(w.segments.tail.packets, w.trusted)
}

// end writes the index and the tail. Unless ctx is done, it also syncs and verifies the
// archive; otherwise Commit does that.
func (w *Writer) end(ctx context.Context) error {
	if err := w.stop(); err != nil {
		return err
	}
	if err := w.segments.finish(w.origin); err != nil {
		return err
	}
	w.finished = true
	if ctx.Err() != nil {
		return nil
	}
	err := w.syncAndVerify(ctx)
	if errors.Is(err, ctx.Err()) && err != nil {
		return &split.SourceError{Err: ctx.Err()}
	}
	return err
}

func (w *Writer) syncAndVerify(ctx context.Context) error {
	if w.file == nil || w.synced {
		return nil
	}
	if err := w.file.Sync(); err != nil {
		w.trusted = 0
		return err
	}
	if w.verify {
		content := w.file.ReadBack()
		report, err := readBack(ctx, &randomReader{name: w.file.Name(), file: content, size: content.Size()})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			// The cause is not wrapped: this is a failure to write, not a damaged input.
			w.trusted = report.Packets
			return fmt.Errorf("the archive does not read back as it was written, so keep the original: %s", err.Error())
		}
	}
	w.synced = true
	return nil
}

// Commit makes an archive that has ended durable, and then gives it its name.
// Whether to call it after the input ended early is for the caller to decide.
func (w *Writer) Commit() error {
	switch {
	case !w.finished:
		return errors.New("the archive is not finished")
	case w.file == nil:
		return nil
	}
	if err := w.syncAndVerify(context.Background()); err != nil {
		return err
	}
	err := w.file.Commit()
	w.committed = err == nil
	return err
}

// Part returns the name under which Close would leave packets of an archive
// that is not committed, or "" if there are none.
func (w *Writer) Part() string {
	_ = w.stop()
	if w.file == nil || w.committed || w.file.IsDevice() || w.segments.tail.segments == 0 || w.file.CheckName() != nil {
		return ""
	}
	return w.file.Name()
}

// Close frees the writer. An archive that was not committed keeps PartSuffix,
// unless not one segment of it was written.
func (w *Writer) Close() error {
	_ = w.stop() // Write, Flush or Finish has reported it
	switch {
	case w.file == nil:
		return nil
	case w.segments.tail.segments == 0:
		return w.file.Discard()
	}
	return w.file.Close()
}
