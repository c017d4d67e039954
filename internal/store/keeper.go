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
// use, and grow and advance never wait for a deletion.
type keeper struct {
	dir  string
	keep Limit
	// unsealed is the size of all parts, and cache that of the catalogue.
	unsealed, cache atomic.Int64
	// recent has the times of this run's last packets.
	recent atomic.Pointer[[]int64]
	wake   chan struct{}

	mu     sync.Mutex
	sealed []entry
	bytes  int64
	// earlier has the times of the last packets before this run. Until dated is
	// set, no archive's age is known.
	earlier []int64
	dated   bool
	// peak is the most that the sealed archives have held.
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
	if k.unsealed.Add(bytes); k.keep.Bytes > 0 {
		k.poke()
	}
}

// advance takes the times of the last packets.
func (k *keeper) advance(recent []int64) {
	if k.keep.Time > 0 {
		k.recent.Store(new(slices.Clone(recent)))
		k.poke()
	}
}

// add takes a sealed archive in place of a part of some size.
func (k *keeper) add(e entry, partBytes int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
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
			k.sealed[at] = e
		}
	}
}

// date says that all earlier archives have been described.
func (k *keeper) date() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.earlier, k.dated = lastTimes(k.sealed), true
	k.poke()
}

// prune deletes what is over the budget.
func (k *keeper) prune(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	wall := time.Now().Unix()
	oldest, ages := k.oldestKept(ctx, wall)
	for len(k.sealed) > 1 {
		tooLarge := k.keep.Bytes > 0 && k.bytes+k.unsealed.Load()+k.cache.Load() > k.keep.Bytes
		if !tooLarge && (!ages || endOfFirst(k.sealed, wall) >= oldest) {
			break
		}
		if err := k.deleteFirst(); err != nil {
			return err
		}
	}
	return nil
}

// oldestKept returns the earliest time that the budget keeps, if it goes by time.
func (k *keeper) oldestKept(ctx context.Context, wall int64) (seconds int64, ages bool) {
	times := k.earlier
	if recent := k.recent.Load(); recent != nil {
		times = slices.Concat(times, *recent)
	}
	if k.keep.Time == 0 || !k.dated || len(times) == 0 {
		return 0, false
	}
	now := believedTime(times[max(len(times)-quorum, 0):], k.keep.Time)
	if now > wall+futureSlack {
		notice.Warn(ctx, "the capture's clock is more than a day ahead of this machine's, so meanwhile nothing in "+k.dir+" is deleted for its age; check both clocks")
		return 0, false
	}
	age := int64((k.keep.Time-1)/time.Second) + 1
	return now - age, now-age < now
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

// makeRoom deletes an archive if an error says that the disk is full, and reports
// whether it did. Only a budget by size allows that. It stops at half of the
// store, for the disk is then being filled by something else.
func (k *keeper) makeRoom(ctx context.Context, cause error) bool {
	if !fsys.OutOfSpace(cause) || k.keep.Bytes == 0 {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.sealed) < 2 || k.bytes-k.sealed[0].size < k.peak/2 {
		return false
	}
	notice.Warn(ctx, fmt.Sprintf("the disk is full before %s has reached its budget of %s, so its oldest archives are deleted early; free some space, or lower --keep",
		k.dir, units.FormatBytes(uint64(k.keep.Bytes))))
	return k.deleteFirst() == nil
}
