package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// A Feed is what is recorded.
type Feed struct {
	pcapio.Source
	// Live says that packets come as they are captured, and that queries are to see them soon.
	Live bool
	// Origin, if set, is asked at the end of each archive, while the source is being read.
	Origin func() archive.Origin
	// Progress, if set, is told how much of the source has been read.
	Progress func(split.Account)
	// Storing, if set, is told that the source's next packets are about to be written.
	// It returns the files that they are from, as those will then stand.
	Storing func(packets uint64) []File
}

// errAfterFailure is never reported, since the failure before it is.
var errAfterFailure = errors.New("the archive before this one could not be written")

// Record stores a feed until it ends, ctx is cancelled or writing fails, and leaves
// it open. Its account has all that was read as unconfirmed, since only Close can tell
// what is written, and why not. Its error is a *split.SourceError, if the feed ended early.
func (r *Recorder) Record(ctx context.Context, feed Feed) (split.Account, error) {
	var dropped atomic.Uint64
	reading, stop := r.Watch(ctx)
	defer stop()
	c := &cutter{source: feed.Source, origin: feed.Origin, rotation: rotation{Limit: r.options.Rotate}}
	var writers sync.WaitGroup
	writing := make(chan struct{}, maxWriting)
	for t := c.next(reading); t != nil && r.failed.Err() == nil; t = c.next(reading) {
		writing <- struct{}{}
		if r.number == maxNumber {
			r.fail(fmt.Errorf("%s has used up its numbers for archives; record into another directory", r.keeper.dir))
			break
		}
		r.number++
		if feed.Live {
			_ = r.keeper.marker.update(func(s *settings) { s.LastLive = r.number }) // recording matters more
		}
		t.dealt = func() {
			if feed.Progress != nil {
				feed.Progress(split.Account{Read: c.read, Bytes: c.progress})
			}
		}
		w := &writer{Recorder: r, feed: &feed, name: nameAt(r.number, t.first), before: r.last}
		own := newTurn()
		r.last = own
		r.turns <- own
		writers.Go(func() {
			own.part = w.write(reading, t)
			dropped.Add(w.dropped)
			own.failed = own.part == nil
			close(own.written)
			t.Close()
			<-writing
		})
		<-t.done
	}
	writers.Wait()
	c.drop()
	account := split.Account{Read: c.read, Unconfirmed: c.read, Bytes: c.progress, Dropped: dropped.Load()}
	if c.ended == nil || errors.Is(c.ended, io.EOF) || ctx.Err() == nil && errors.Is(c.ended, context.Canceled) {
		return account, nil
	}
	return account, &split.SourceError{Err: c.ended}
}

// A writer writes one archive of a feed.
type writer struct {
	*Recorder
	feed   *Feed
	name   name
	before *turn
	// logged is how many of its packets the ledger has been told of.
	logged     uint64
	hasSegment bool
	// dropped is what its statistics say was lost while capturing.
	dropped uint64
}

// write returns the part if it is fit to be sealed.
func (w *writer) write(ctx context.Context, t *cut) *part {
	o := split.Options{Threads: w.options.Archive.Threads}
	if w.feed.Live {
		o.FlushEvery, o.FragmentWait = FlushEvery, FragmentWait
	}
	p, err := createPart(w.failed, w.keeper, w.name, w.before.sealed, nil)
	if err != nil {
		w.fail(err)
		return nil
	}
	account, whole, err := p.write(ctx, t, w.options.Archive, o, w.beforeSegment)
	if nameErr := p.file.CheckName(); nameErr != nil {
		account.Written, whole, err = 0, false, nameErr
	}
	w.count(func(result *Result) { result.Written += account.Written })
	p.packets, w.dropped = account.Written, account.Dropped
	if whole && w.hasSegment {
		return p
	}
	w.fail(errors.Join(err, p.abandon()))
	return nil
}

// beforeSegment waits for the archive's turn, and tells the ledger what is about to be written.
func (w *writer) beforeSegment(packets uint64) error {
	<-w.before.written
	if w.before.failed {
		return errAfterFailure
	}
	w.hasSegment = true
	if w.feed.Storing == nil {
		return nil
	}
	files := w.feed.Storing(packets - w.logged)
	w.logged = packets
	return w.addRows(files, w.before.sealed, w.name.number, packets)
}

// addRows adds what holds once an archive has so many packets. With none, that is once it is sealed.
func (r *Recorder) addRows(files []File, earlier <-chan struct{}, number, packets uint64) error {
	if len(files) == 0 {
		return nil
	}
	defer func() { r.keeper.ledger.Store(r.ledger.size) }()
	return r.keeper.retry(r.failed, earlier, func() error { return r.ledger.add(files, number, max(packets, 1)) })
}

// Files waits until all that was recorded is sealed, and returns the files that the
// store has taken, in order of ID.
func (r *Recorder) Files() []File {
	<-r.last.sealed
	return r.ledger.inOrder()
}

// Remember waits until all that was recorded is sealed, and then notes the state of
// some files, unless recording has failed. It reports whether the recorder can go on.
func (r *Recorder) Remember(files []File) bool {
	<-r.last.sealed
	if r.failed.Err() == nil {
		r.fail(r.addRows(files, nil, 0, 0))
	}
	return r.failed.Err() == nil
}
