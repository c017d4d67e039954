package store

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/split"
)

// errAfterFailure is never reported, since the failure before it is.
var errAfterFailure = errors.New("the archive before this one could not be written")

// A writer writes one archive of a feed.
type writer struct {
	*Recorder
	feed *Feed
	name name
	// previous is the archive before this one.
	previous *pendingArchive
	// logged is how many of its packets the ledger has been told of.
	logged uint64
	// hasSegment says that its first segment was allowed to be written.
	hasSegment bool
	// dropped is what its statistics say was lost while capturing.
	dropped uint64
}

// write writes the archive. It returns the part if that can be sealed, and otherwise fails the recorder.
func (w *writer) write(ctx context.Context, source *archiveSource) *part {
	o := split.Options{Threads: w.options.Archive.Threads}
	if w.feed.Live {
		o.FlushEvery, o.FragmentWait = FlushEvery, FragmentWait
	}
	p, err := createPart(w.failed, w.pruner, w.name, w.previous.sealed, nil)
	if err != nil {
		w.fail(err)
		return nil
	}
	account, whole, err := p.write(ctx, source, w.options.Archive, o, w.beforeSegment)
	if nameErr := p.file.CheckName(); nameErr != nil {
		account.Written = 0
		whole = false
		err = nameErr
	}
	w.count(func(result *Result) { result.Written += account.Written })
	p.packets = account.Written
	w.dropped = account.Dropped
	if whole && w.hasSegment {
		return p
	}
	w.fail(errors.Join(err, p.abandon()))
	return nil
}

// beforeSegment waits until the previous archive is written, and tells the ledger what is
// about to be. Packets is how many the archive will then hold.
func (w *writer) beforeSegment(packets uint64) error {
	<-w.previous.written
	if w.previous.failed {
		return errAfterFailure
	}
	w.hasSegment = true
	if w.feed.Storing == nil {
		return nil
	}
	files := w.feed.Storing(packets - w.logged)
	w.logged = packets
	return w.addRows(files, w.previous.sealed, w.name.number, packets)
}
