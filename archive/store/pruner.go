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

// A pruner holds a store to its budget, by deleting archives in the order in which
// they were recorded. It never deletes the newest one. It is safe for concurrent
// use, and grow never waits for a deletion.
type pruner struct {
	dir    string
	keep   Limit
	marker *marker
	inputs *fsys.Inputs
	// began has a monotonic reading, so that a jump of the machine's clock ages nothing.
	began time.Time
	// These files count towards the budget too.
	partBytes, catalogueBytes, ledgerBytes atomic.Int64
	// wake asks Recorder.runPruner to call prune.
	wake chan struct{}

	mu sync.Mutex
	// sealed is in order of name, and sealedBytes is its size.
	sealed      []entry
	sealedBytes int64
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

func (p *pruner) path(n name) string { return filepath.Join(p.dir, n.String()) }

func (p *pruner) requestPrune() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// grow takes a change in the size of a part.
func (p *pruner) grow(bytes int64) {
	p.partBytes.Add(bytes)
	if p.keep.Bytes > 0 {
		p.requestPrune()
	}
}

// now returns the time by the clock as it was set when the run began.
func (p *pruner) now() time.Time { return p.began.Add(time.Since(p.began)) }

// add takes a sealed archive in place of a part of some size.
func (p *pruner) add(e entry, recorded time.Time, partBytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A time in the future counts as now, or it would keep this archive and all later ones too long.
	e.recorded = min(recorded.Sub(p.began), time.Since(p.began))
	at, _ := p.find(e.name)
	p.sealed = slices.Insert(p.sealed, at, e)
	p.sealedBytes += e.size
	p.peak = max(p.peak, p.sealedBytes)
	p.partBytes.Add(-partBytes)
	p.requestPrune()
}

func (p *pruner) find(n name) (at int, found bool) {
	return slices.BinarySearchFunc(p.sealed, n, func(e entry, n name) int { return e.compare(n) })
}

// entries returns a copy of the sealed archives' entries.
func (p *pruner) entries() []entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.sealed)
}

// update replaces the entries of archives that are still there.
func (p *pruner) update(entries ...entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range entries {
		if at, found := p.find(e.name); found {
			p.sealedBytes += e.size - p.sealed[at].size
			e.recorded = p.sealed[at].recorded
			p.sealed[at] = e
		}
	}
}

// prune deletes what is over the budget.
func (p *pruner) prune() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.overBudget() {
		size := p.sealed[0].size
		if err := p.deleteOldest(); err != nil {
			return err
		}
		p.peak -= size
		_ = p.marker.update(func(s *settings) { s.Peak = max(s.Peak-size, 0) }) // a stale peak only deletes less
	}
	return nil
}

// overBudget reports whether the oldest archive must go. No other is ever deleted before it.
func (p *pruner) overBudget() bool {
	if len(p.sealed) < 2 {
		return false
	}
	tooLarge := p.keep.Bytes > 0 && p.sealedBytes+p.partBytes.Load()+p.catalogueBytes.Load()+p.ledgerBytes.Load() > p.keep.Bytes
	tooOld := p.keep.Time > 0 && p.sealed[0].recorded < time.Since(p.began)-p.keep.Time
	return tooLarge || tooOld
}

func (p *pruner) deleteOldest() error {
	first := p.sealed[0]
	path := p.path(first.name)
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() {
		if err = os.Remove(path); err == nil {
			p.deleted.Archives++
			p.deleted.Bytes += first.size
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fsys.Explain("delete", path, err)
	}
	p.sealed = p.sealed[1:]
	p.sealedBytes -= first.size
	return nil
}

// retry calls write, and while the disk is full it deletes archives and calls it again.
// Only sealed archives can be deleted, so it first waits for earlier, which is closed when
// the archives before the caller's own are sealed. The sealer itself passes nil.
func (p *pruner) retry(ctx context.Context, earlier <-chan struct{}, write func() error) error {
	for {
		before := p.deletions()
		err := write()
		if !fsys.OutOfSpace(err) {
			return err
		}
		if earlier != nil {
			<-earlier
			earlier = nil
			continue // sealing may have freed some room
		}
		if p.prune() == nil && p.deletions() > before {
			continue
		}
		if !p.deleteEarly(ctx) {
			return err
		}
	}
}

func (p *pruner) deletions() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.deleted.Archives
}

// deleteEarly deletes an archive that is within the budget, and reports whether it
// did. Only a budget by size allows that. It stops at half of the store, since
// something else is then filling the disk.
func (p *pruner) deleteEarly(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keep.Bytes == 0 || len(p.sealed) < 2 {
		return false
	}
	if floor := min(p.peak, p.keep.Bytes) / 2; p.sealedBytes-p.sealed[0].size < floor {
		notice.Note(ctx, fmt.Sprintf("no more of %s is deleted to make room, since half of its %s stays; a lower --keep lets more go",
			p.dir, units.FormatBytes(uint64(2*floor))))
		return false
	}
	notice.Warn(ctx, fmt.Sprintf("the disk is full before %s has reached its budget of %s, so its oldest archives are deleted early; free some space, or lower --keep",
		p.dir, units.FormatBytes(uint64(p.keep.Bytes))))
	savePeak := func() { _ = p.marker.update(func(s *settings) { s.Peak = p.peak }) }
	savePeak()
	defer savePeak() // again, in case the first try failed for lack of room
	return p.deleteOldest() == nil
}
