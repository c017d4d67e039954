package store

import (
	"context"
	"errors"
	"io/fs"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/split/filter"
)

// Around divides a snapshot for a search that costs a reading of the packets. Near
// has the archives with the selection's times, if it gives any, and those without
// an index. It also has one archive on each side of them, and more up to a margin
// of bytes. Far is nil if no archive is left.
func (s *Snapshot) Around(selection *filter.Selection, marginBytes int64) (near, far *Snapshot) {
	if s.Size() <= 2*marginBytes {
		return s, nil
	}
	timed := selection.Since != nil || selection.Until != nil
	isNear := make([]bool, len(s.entries))
	for _, backwards := range [...]bool{false, true} {
		var left int64
		for n := range s.entries {
			i := n
			if backwards {
				i = len(s.entries) - 1 - n
			}
			if e := &s.entries[i]; !e.has(indexed) || timed && e.hasTimes(selection) {
				isNear[i], left = true, marginBytes
			} else if left > 0 {
				isNear[i], left = true, left-e.size
			}
		}
	}
	near, far = s.with(nil), s.with(nil)
	for i, e := range s.entries {
		if isNear[i] {
			near.entries = append(near.entries, e)
		} else {
			far.entries = append(far.entries, e)
		}
	}
	if len(far.entries) == 0 {
		return s, nil
	}
	return near, far
}

func (s *Snapshot) with(entries []entry) *Snapshot {
	return &Snapshot{dir: s.dir, entries: entries, recording: s.recording}
}

// EachIndex calls use with the index of each archive that is still there, in order,
// until that returns false. It passes over those that are known to have none. It
// reports whether every other one had an index, and use took it.
func (s *Snapshot) EachIndex(ctx context.Context, use func(*archive.Index) bool) bool {
	for i := range s.entries {
		if !s.entries[i].has(indexed) {
			continue
		}
		used := false
		_, err := withIndex(ctx, s.path(s.entries[i].name), func(ix *archive.Index) { used = use(ix) })
		if !used && !errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			return false
		}
	}
	return true
}
