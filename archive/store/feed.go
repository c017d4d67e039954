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

// A Feed is a source to record, with what the recorder needs to know of it.
type Feed struct {
	pcapio.Source
	// Live says that packets come as they are captured, and that queries are to see them soon.
	Live bool
	// Origin, if set, is asked at the end of each archive, while the source is being read.
	Origin func() archive.Origin
	// Progress, if set, is told how much of the source has been read.
	Progress func(split.Account)
	// Storing, if set, is told that so many more packets are about to be written. It returns
	// the state that their files will have once they are, for the ledger.
	Storing func(packets uint64) []File
}

// Record stores a feed until it ends, ctx is cancelled or writing fails, and leaves
// it open. The account counts all packets as unconfirmed, since only Close can tell how many
// are written, and why others are not. The error is a *split.SourceError if the feed ended early.
func (r *Recorder) Record(ctx context.Context, feed Feed) (split.Account, error) {
	var dropped atomic.Uint64
	reading, stop := r.Watch(ctx)
	defer stop()
	sources := &rotator{source: feed.Source, origin: feed.Origin, rotation: rotation{Limit: r.options.Rotate}}
	var writers sync.WaitGroup
	writing := make(chan struct{}, maxWriting)
	for source := sources.next(reading); source != nil && r.failed.Err() == nil; source = sources.next(reading) {
		writing <- struct{}{}
		if r.number == maxNumber {
			r.fail(fmt.Errorf("%s has used up its numbers for archives; record into another directory", r.pruner.dir))
			break
		}
		r.number++
		if feed.Live {
			_ = r.pruner.marker.update(func(s *settings) { s.LastLive = r.number }) // a failure here must not stop the recording
		}
		source.afterBatch = func() {
			if feed.Progress != nil {
				feed.Progress(split.Account{Read: sources.read, Bytes: sources.progress})
			}
		}
		w := &writer{Recorder: r, feed: &feed, name: nameAt(r.number, source.first), previous: r.last}
		own := newPendingArchive()
		r.last = own
		r.queue <- own
		writers.Go(func() {
			own.part = w.write(reading, source)
			dropped.Add(w.dropped)
			own.failed = own.part == nil
			close(own.written)
			source.Close()
			<-writing
		})
		<-source.done
	}
	writers.Wait()
	sources.dropHeld()
	account := split.Account{Read: sources.read, Unconfirmed: sources.read, Bytes: sources.progress, Dropped: dropped.Load()}
	ended := sources.ended
	stoppedByRecorder := ctx.Err() == nil && errors.Is(ended, context.Canceled) // Close says why
	if ended == nil || errors.Is(ended, io.EOF) || stoppedByRecorder {
		return account, nil
	}
	return account, &split.SourceError{Err: ended}
}

// addRows tells the ledger the state that some files have once the archive with this number
// holds so many packets. With the number 0, they have it already. Earlier is as for pruner.retry.
func (r *Recorder) addRows(files []File, earlier <-chan struct{}, number, packets uint64) error {
	if len(files) == 0 {
		return nil
	}
	defer func() { r.pruner.ledgerBytes.Store(r.ledger.size) }()
	return r.pruner.retry(r.failed, earlier, func() error { return r.ledger.add(files, number, max(packets, 1)) })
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
