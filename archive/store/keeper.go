package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// A keeper holds a store to its budget, by deleting archives in the order in which
// they were recorded. It never deletes the newest one. It is safe for concurrent
// use, and grow never waits for a deletion.
type keeper struct {
	dir    string
	keep   Limit
	marker *marker
	inputs *fsys.Inputs
	// began has a monotonic reading, so that a jump of the machine's clock ages nothing.
	began time.Time
	// unsealed is the size of all parts, cache that of the catalogue, and ledger that of the ledger.
	unsealed, cache, ledger atomic.Int64
	wake                    chan struct{}

	mu     sync.Mutex
	sealed []entry
	bytes  int64
	// peak is the most that the sealed archives have held, in this run or an earlier
	// one, less what the budget has deleted since.
	peak    int64
	deleted Deleted
}

// Deleted counts the archives that a recorder deleted.
type Deleted struct {
	Archives uint64
	Bytes    int64
}

func (k *keeper) path(n name) string { return filepath.Join(k.dir, n.String()) }

func (k *keeper) poke() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// grow takes a change in the size of a part.
func (k *keeper) grow(bytes int64) {
	k.unsealed.Add(bytes)
	if k.keep.Bytes > 0 {
		k.poke()
	}
}

// now returns the time by the clock as it was set when the run began.
func (k *keeper) now() time.Time { return k.began.Add(time.Since(k.began)) }

// add takes a sealed archive in place of a part of some size.
func (k *keeper) add(e entry, recorded time.Time, partBytes int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// A time in the future must not keep an archive, and all behind it, for longer than the budget.
	e.recorded = min(recorded.Sub(k.began), time.Since(k.began))
	at, _ := k.find(e.name)
	k.sealed, k.bytes = slices.Insert(k.sealed, at, e), k.bytes+e.size
	k.peak = max(k.peak, k.bytes)
	k.unsealed.Add(-partBytes)
	k.poke()
}

func (k *keeper) find(n name) (at int, found bool) {
	return slices.BinarySearchFunc(k.sealed, n, func(e entry, n name) int { return e.compare(n) })
}

// entries returns a copy of those of the sealed archives.
func (k *keeper) entries() []entry {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.sealed)
}

// update replaces the entries of archives that are still there.
func (k *keeper) update(entries ...entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range entries {
		if at, found := k.find(e.name); found {
			k.bytes += e.size - k.sealed[at].size
			e.recorded = k.sealed[at].recorded
			k.sealed[at] = e
		}
	}
}

// prune deletes what is over the budget.
func (k *keeper) prune() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.overBudget() {
		size := k.sealed[0].size
		if err := k.deleteFirst(); err != nil {
			return err
		}
		k.peak -= size
		_ = k.marker.update(func(s *settings) { s.Peak = max(s.Peak-size, 0) }) // a stale peak only deletes less
	}
	return nil
}

// overBudget looks at the first archive alone, so none goes before one that was recorded earlier.
func (k *keeper) overBudget() bool {
	if len(k.sealed) < 2 {
		return false
	}
	tooLarge := k.keep.Bytes > 0 && k.bytes+k.unsealed.Load()+k.cache.Load()+k.ledger.Load() > k.keep.Bytes
	tooOld := k.keep.Time > 0 && k.sealed[0].recorded < time.Since(k.began)-k.keep.Time
	return tooLarge || tooOld
}

func (k *keeper) deleteFirst() error {
	first := k.sealed[0]
	path := k.path(first.name)
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() {
		if err = os.Remove(path); err == nil {
			k.deleted.Archives, k.deleted.Bytes = k.deleted.Archives+1, k.deleted.Bytes+first.size
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fsys.Explain("delete", path, err)
	}
	k.sealed, k.bytes = k.sealed[1:], k.bytes-first.size
	return nil
}

// retry calls write until it succeeds, or fails for another cause than a full disk, or
// nothing more may be deleted. Archives that are not sealed cannot be deleted, so it
// first waits for earlier, which is closed when those before the caller's own are sealed.
// The sealer itself gives nil.
func (k *keeper) retry(ctx context.Context, earlier <-chan struct{}, write func() error) error {
	for {
		before := k.deletions()
		err := write()
		if !fsys.OutOfSpace(err) {
			return err
		}
		if earlier != nil {
			<-earlier
			earlier = nil
			continue // sealing may have freed some room
		}
		if k.prune() == nil && k.deletions() > before {
			continue
		}
		if !k.deleteEarly(ctx) {
			return err
		}
	}
}

func (k *keeper) deletions() uint64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.deleted.Archives
}

// deleteEarly deletes an archive that is within the budget, and reports whether it
// did. Only a budget by size allows that. It stops at half of the store, for the disk
// is then being filled by something else.
func (k *keeper) deleteEarly(ctx context.Context) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.keep.Bytes == 0 || len(k.sealed) < 2 {
		return false
	}
	if floor := min(k.peak, k.keep.Bytes) / 2; k.bytes-k.sealed[0].size < floor {
		notice.Note(ctx, fmt.Sprintf("no more of %s is deleted to make room, since half of its %s stays; a lower --keep lets more go",
			k.dir, units.FormatBytes(uint64(2*floor))))
		return false
	}
	notice.Warn(ctx, fmt.Sprintf("the disk is full before %s has reached its budget of %s, so its oldest archives are deleted early; free some space, or lower --keep",
		k.dir, units.FormatBytes(uint64(k.keep.Bytes))))
	savePeak := func() { _ = k.marker.update(func(s *settings) { s.Peak = k.peak }) }
	savePeak()
	defer savePeak() // in case that needed the room
	return k.deleteFirst() == nil
}
