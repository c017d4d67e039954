package store

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A query must see a packet of a stream within ten seconds. The packet may be held for
// FragmentWait and FlushEvery in the run that selects it, for as long again in the run
// that stores it, and then for sealAfter until its segment is written.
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
	// Written counts packets, and Sealed archives.
	Written, Sealed uint64
	Deleted         Deleted
}

// A Recorder adds captures to a store.
type Recorder struct {
	options Options
	pruner  *pruner
	sealer  sealer
	ledger  *ledger
	// number is that of the newest archive.
	number uint64
	// last is the archive that was begun last. At first it stands for the parts that earlier recorders left.
	last *pendingArchive

	// queue carries each archive to the sealer, in order, before it is written.
	queue      chan *pendingArchive
	sealerDone chan struct{}
	prunerDone chan struct{}
	// failed ends when the recorder cannot go on.
	failed context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	result Result
	err    error
}

// A pendingArchive is an archive that is being written or waits to be sealed. No packet of an
// archive is written before all of the one before, so a store is always a prefix of its feed.
type pendingArchive struct {
	// One of part and failed is set before written is closed.
	part            *part
	failed          bool
	written, sealed chan struct{}
}

func newPendingArchive() *pendingArchive {
	return &pendingArchive{written: make(chan struct{}), sealed: make(chan struct{})}
}

// NewRecorder makes a store if there is none, and locks it. It begins to finish
// what an earlier recorder left, and does not wait for that. Close must be called.
func NewRecorder(ctx context.Context, dir string, o Options) (*Recorder, error) {
	inputs := o.Archive.Inputs
	if err := inputs.MakeDirectory(dir); err != nil {
		return nil, err
	}
	marker, locked, err := lockMarker(dir, inputs.Readers())
	if err != nil {
		return nil, err
	}
	if err := restrictOwnFiles(dir, inputs.Readers()); err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	ctx = notice.Once(ctx)
	o.Archive.SealAfter = sealAfter
	budget := &pruner{dir: dir, inputs: inputs, keep: o.Keep, marker: marker, began: time.Now(), peak: marker.written.Peak, wake: make(chan struct{}, 1)}
	r := &Recorder{
		options: o, pruner: budget, sealer: sealer{pruner: budget, catalogue: catalogue{dir: dir}, options: o.Archive}, number: marker.written.LastLive,
		last: newPendingArchive(), queue: make(chan *pendingArchive, maxUnsealed), sealerDone: make(chan struct{}), prunerDone: make(chan struct{}),
	}
	var left []listed
	r.ledger, r.sealer.resumable, err = openLedger(context.WithoutCancel(ctx), dir, r.number)
	if err == nil {
		left, err = r.survey(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, marker.Close())
	}
	if !locked {
		notice.Warn(ctx, "the file system of "+dir+" has no locks, so nothing keeps a second recorder out")
	}
	budget.ledgerBytes.Store(r.ledger.size)
	r.sealer.writeOptional(ctx, func() error { return marker.update(func(s *settings) { s.Keep = o.Keep }) })
	r.failed, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go r.runSealer(ctx, left, r.last)
	go r.runPruner(ctx)
	return r, nil
}

// survey tells the pruner what the store holds, and returns what is left unfinished.
func (r *Recorder) survey(ctx context.Context) (left []listed, err error) {
	listing, err := list(r.pruner.dir)
	if err != nil {
		return nil, err
	}
	r.sealer.catalogue.measure()
	rows := readCatalogue(r.pruner.dir)
	if len(rows) > 0 { // the numbers of archives that were moved elsewhere are not used again
		r.number = max(r.number, rows[len(rows)-1].number)
	}
	entries := entriesOf(listing.archives, rows)
	for i, each := range listing.archives {
		path := r.pruner.path(each.name)
		r.number = max(r.number, each.number)
		if each.forms != sealedForm {
			if info, err := os.Lstat(path + archive.PartSuffix); err == nil {
				r.pruner.grow(info.Size())
			}
			left = append(left, each)
		}
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		e := entries[i]
		hostsAreLost := e.hostsAt+int64(e.hostBlocks)*blockBytes > r.sealer.catalogue.hostsSize
		if e.size != info.Size() || hostsAreLost || !e.has(indexed) {
			e = unknownEntry(each.name, info.Size())
			if !isArchive(ctx, path) {
				continue
			}
		}
		r.pruner.add(e, info.ModTime(), 0)
	}
	return left, nil
}

// isArchive looks at a file's content, so that one that only has an archive's name is never pruned.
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
	r.cancel()
	if r.err == nil { // what follows the first failure mostly repeats it
		r.err = err
	}
}

func (r *Recorder) count(change func(*Result)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.result)
}

// runSealer finishes what earlier recorders left, and then seals the archives in order.
// It seals none after a failure, since the ledger takes all before a sealed one to be whole.
func (r *Recorder) runSealer(ctx context.Context, left []listed, start *pendingArchive) {
	defer close(r.sealerDone)
	close(start.written)
	r.fail(r.sealer.catchUp(ctx, left))
	close(start.sealed)
	var err error
	for next := range r.queue {
		<-next.written
		if next.part != nil && err == nil {
			err = r.sealer.seal(context.WithoutCancel(ctx), next.part)
			r.count(func(result *Result) {
				if err == nil {
					result.Sealed++
				} else {
					result.Written -= next.part.packets
				}
			})
			r.fail(err)
		} else if next.part != nil {
			r.fail(next.part.abandon())
		}
		close(next.sealed)
	}
}

// runPruner prunes the store until the sealer is done. If an archive cannot be deleted, as
// on Windows while a query has it open, it warns and tries again. Only the last try must succeed.
func (r *Recorder) runPruner(ctx context.Context) {
	defer close(r.prunerDone)
	var aging <-chan time.Time
	if r.options.Keep.Time > 0 {
		aging = time.Tick(time.Second)
	}
	for {
		select {
		case <-r.pruner.wake:
		case <-aging:
		case <-r.sealerDone:
			r.fail(r.pruner.prune())
			return
		}
		if err := r.pruner.prune(); err != nil {
			notice.Warn(ctx, err.Error())
		}
	}
}

// Watch returns a context that also ends when the recorder cannot go on.
func (r *Recorder) Watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(r.failed, cancel)
	return ctx, func() { forget(); cancel() }
}

// Close waits until all is sealed and within the budget, and unlocks the store.
func (r *Recorder) Close() (Result, error) {
	close(r.queue)
	<-r.prunerDone
	if r.err == nil {
		_ = r.ledger.settle() // or else the next recorder checks the rows against the archives
		r.pruner.ledgerBytes.Store(r.ledger.size)
		r.fail(r.pruner.prune())
	}
	r.cancel()
	r.result.Deleted = r.pruner.deleted
	return r.result, errors.Join(r.err, r.pruner.marker.Close())
}
