package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// A query must see a packet of a stream within ten seconds. It may wait for a first
// fragment in front of the recorder, and again inside it, and then for its segment.
const (
	FragmentWait = 2 * time.Second
	FlushEvery   = 300 * time.Millisecond
	sealAfter    = 3 * time.Second
)

const (
	// maxWriting is how many archives are in memory: one is filled while the one
	// before writes its index.
	maxWriting = 2
	// maxUnsealed is how many more may wait for the disk to sync them.
	maxUnsealed = 6
	// ageEvery is how often an archive that stays open lets old ones be deleted.
	ageEvery = time.Minute
)

// Options say how to record.
type Options struct {
	// Rotate is how much of the capture an archive holds. Its bytes are those of
	// the packets' records, before compression.
	Rotate Limit
	// Keep is the budget. Its bytes are those on the disk.
	Keep    Limit
	Archive archive.Options
}

// A Result is what a recorder did.
type Result struct {
	// Account is of the packets that Record was given.
	pipeline.Account
	Sealed  uint64
	Deleted Deleted
}

// A Recorder adds a capture to a store.
type Recorder struct {
	options Options
	marker  *os.File
	keeper  *keeper
	sealer  sealer
	number  uint64

	// parts carries each archive to the sealer, in order, before it is written.
	parts      chan chan *part
	sealerDone chan struct{}
	keeperDone chan struct{}
	// failed ends when the recorder cannot go on.
	failed context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	result Result
	err    error
}

// NewRecorder makes a store if there is none, and locks it. It begins to finish
// what an earlier recorder left, and does not wait for that. Close must be called.
func NewRecorder(ctx context.Context, dir string, o Options) (*Recorder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fsys.Explain("create the directory", dir, err)
	}
	marker, locked, err := claim(dir)
	if err != nil {
		return nil, err
	}
	o.Archive.SealAfter = sealAfter
	k := &keeper{dir: dir, keep: o.Keep, wake: make(chan struct{}, 1)}
	r := &Recorder{
		options: o, marker: marker, keeper: k, sealer: sealer{keeper: k, catalogue: catalogue{dir: dir}, options: o.Archive},
		parts: make(chan chan *part, maxUnsealed), sealerDone: make(chan struct{}), keeperDone: make(chan struct{}),
	}
	left, err := r.survey(ctx)
	if err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	if !locked {
		notice.Warn(ctx, "the file system of "+dir+" has no locks, so nothing keeps a second recorder out")
	}
	ctx = notice.Once(ctx)
	r.sealer.doWithoutCatalogue(ctx, writeSettings(marker, settings{Keep: o.Keep}))
	r.failed, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go r.runSealer(ctx, left)
	go r.runKeeper(ctx)
	return r, nil
}

// survey tells the keeper what the store holds, and returns what is left unfinished.
func (r *Recorder) survey(ctx context.Context) (left []listed, err error) {
	k := r.keeper
	l, err := list(k.dir)
	if err != nil {
		return nil, err
	}
	r.sealer.catalogue.measure()
	rows := readCatalogue(k.dir)
	if len(rows) > 0 { // archives that were moved elsewhere keep their numbers to themselves
		r.number = rows[len(rows)-1].number
	}
	entries := entriesOf(l.archives, rows)
	for i, each := range l.archives {
		path := k.path(each.name)
		if r.number = max(r.number, each.number); each.forms != sealedForm {
			// The marker's lock is lost if somebody deletes that file.
			if isLocked(path+archive.PartSuffix) || isLocked(path+copySuffix) {
				return nil, errRecording(k.dir)
			}
			if info, err := os.Lstat(path + archive.PartSuffix); err == nil {
				k.grow(info.Size())
			}
			left = append(left, each)
		}
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		e := entries[i]
		if e.size != info.Size() || e.hostsAt+int64(e.hostBlocks)*blockBytes > r.sealer.catalogue.hostsSize || !e.has(indexed) {
			if e = unknownEntry(each.name, info.Size()); !isArchive(ctx, path) {
				continue
			}
		}
		k.add(e, 0)
	}
	return left, nil
}

// isArchive keeps the keeper from a file that only has an archive's name.
func isArchive(ctx context.Context, path string) bool {
	in, err := pcapio.OpenFile(path)
	if err != nil {
		return false
	}
	defer in.Close()
	is, _ := archive.Is(ctx, in)
	return is
}

func (r *Recorder) fail(err error) {
	if err == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancel(); r.err == nil { // what follows the first failure mostly repeats it
		r.err = err
	}
}

func (r *Recorder) count(change func(*Result)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.result)
}

func (r *Recorder) runSealer(ctx context.Context, left []listed) {
	defer close(r.sealerDone)
	r.fail(r.sealer.catchUp(ctx, left))
	for written := range r.parts {
		p := <-written
		if p == nil {
			continue
		}
		err := r.sealer.seal(context.WithoutCancel(ctx), p)
		r.count(func(result *Result) {
			if err == nil {
				result.Sealed++
			} else {
				result.Written -= p.packets
			}
		})
		r.fail(err)
	}
}

// runKeeper only warns of an archive that it cannot delete, and tries again: on
// Windows, one that a query has open is such. The last try must succeed.
func (r *Recorder) runKeeper(ctx context.Context) {
	defer close(r.keeperDone)
	for {
		select {
		case <-r.keeper.wake:
			if err := r.keeper.prune(ctx); err != nil {
				notice.Warn(ctx, err.Error())
			}
		case <-r.sealerDone:
			r.fail(r.keeper.prune(ctx))
			return
		}
	}
}

// A Feed is what is recorded.
type Feed struct {
	pcapio.Source
	// Live says that packets come as they are captured, and that queries are to see them soon.
	Live bool
	// Origin, if set, is asked at the end of each archive, while the source is being read.
	Origin func() archive.Origin
	// Progress, if set, is told how much of the source has been read.
	Progress func(pipeline.Account)
}

// Record stores a feed until it ends, ctx is cancelled or writing fails, and leaves
// it open. It is called at most once. Its error is a *pipeline.SourceError, if the
// feed ended early. Close tells of a failure to write.
func (r *Recorder) Record(ctx context.Context, feed Feed) error {
	reading, stop := r.Watch(ctx)
	defer stop()
	o := pipeline.Options{Threads: r.options.Archive.Threads}
	if feed.Live {
		o.FlushEvery, o.FragmentWait = FlushEvery, FragmentWait
	}
	c := &cutter{source: feed.Source, origin: feed.Origin, rotation: rotation{Limit: r.options.Rotate}}
	var writers sync.WaitGroup
	writing := make(chan struct{}, maxWriting)
	for t := c.next(reading); t != nil && r.failed.Err() == nil; t = c.next(reading) {
		writing <- struct{}{}
		p, err := r.begin(t.first)
		if err != nil {
			r.fail(err)
			break
		}
		aged := time.Now()
		t.dealt = func() {
			if feed.Progress != nil {
				feed.Progress(pipeline.Account{Read: c.read, Bytes: c.progress})
			}
			if time.Since(aged) > ageEvery {
				r.keeper.advance(c.recent)
				aged = time.Now()
			}
		}
		written := make(chan *part, 1)
		r.parts <- written
		writers.Go(func() {
			written <- r.write(reading, p, t, o)
			<-writing
		})
		<-t.done
		r.keeper.advance(c.recent)
	}
	writers.Wait()
	c.drop()
	r.count(func(result *Result) { result.Read, result.Bytes = c.read, c.progress })
	if c.ended == nil || errors.Is(c.ended, io.EOF) || ctx.Err() == nil && errors.Is(c.ended, context.Canceled) {
		return nil
	}
	return &pipeline.SourceError{Err: c.ended}
}

func (r *Recorder) begin(first pcapio.Time) (*part, error) {
	if r.number++; r.number > maxNumber {
		return nil, fmt.Errorf("%s has used up its numbers for archives; record into another directory", r.keeper.dir)
	}
	return createPart(r.failed, r.keeper, nameAt(r.number, first), nil)
}

// write returns the part if it is fit to be sealed.
func (r *Recorder) write(ctx context.Context, p *part, t *cut, o pipeline.Options) *part {
	defer t.Close()
	account, whole, err := p.write(ctx, t, r.options.Archive, o)
	if p.file.CheckName() != nil {
		account.Written = 0
	}
	r.count(func(result *Result) {
		result.Written += account.Written
		result.Dropped += account.Dropped
	})
	if p.packets = account.Written; whole && p.packets > 0 {
		return p
	}
	if whole {
		err = p.file.CheckName()
	}
	r.fail(errors.Join(err, p.abandon()))
	return nil
}

// Watch returns a context that also ends when the recorder cannot go on.
func (r *Recorder) Watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(r.failed, cancel)
	return ctx, func() { forget(); cancel() }
}

// Close waits until all is sealed and within the budget, and unlocks the store.
func (r *Recorder) Close() (Result, error) {
	close(r.parts)
	<-r.keeperDone
	r.cancel()
	r.result.Deleted, r.result.Unconfirmed = r.keeper.deleted, r.result.Read-r.result.Written
	return r.result, errors.Join(r.err, r.marker.Close())
}
