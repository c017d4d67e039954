package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// catchUp finishes the parts that an earlier recorder left, and describes the
// archives that the catalogue lacks. Cancelling ctx stops only the describing.
func (s *sealer) catchUp(ctx context.Context, left []listed) error {
	uncancelled := context.WithoutCancel(ctx)
	for _, each := range left {
		if err := s.finish(uncancelled, each); err != nil {
			return err
		}
	}
	changed := false
	for _, e := range s.pruner.entries() {
		if !e.has(indexed) && ctx.Err() == nil {
			e = s.describe(uncancelled, e.name, e.size)
			s.pruner.update(e)
			changed = changed || e.has(indexed)
		}
	}
	s.compact(uncancelled, changed)
	s.pruner.catalogueBytes.Store(s.catalogue.size())
	return nil
}

// finish turns a part that was left behind into a sealed archive, by way of a
// copy. If that is itself interrupted, the part is still there for the next try.
func (s *sealer) finish(ctx context.Context, left listed) error {
	path := s.pruner.path(left.name)
	if err := removeRegular(path + copySuffix); err != nil {
		return err
	}
	original, err := os.Lstat(path + archive.PartSuffix)
	if err != nil || !original.Mode().IsRegular() {
		return nil
	}
	if left.forms&sealedForm == 0 {
		if err := s.copyIntact(ctx, left.name, original); err != nil {
			return fmt.Errorf("cannot finish %s%s, which an earlier recorder left: %w", path, archive.PartSuffix, err)
		}
	}
	s.pruner.grow(-original.Size())
	return removeRegular(path + archive.PartSuffix)
}

// copyIntact seals a copy of the packets that can be read from a leftover part.
func (s *sealer) copyIntact(ctx context.Context, n name, original fs.FileInfo) error {
	from := s.pruner.path(n) + archive.PartSuffix
	in, err := pcapio.OpenFile(from)
	if err != nil {
		return err
	}
	salvager, err := archive.Salvage(ctx, in)
	if err != nil {
		return err
	}
	defer salvager.Close()
	p, err := createPart(ctx, s.pruner, n, nil, original)
	if err != nil {
		return err
	}
	var source pcapio.Source = salvager
	if s.resumable[n.number] {
		source = undamaged{salvager}
	}
	_, _, err = p.write(ctx, source, s.options, split.Options{Threads: s.options.Threads}, nil)
	if err != nil || p.packets == 0 {
		p.packets = 0
		if err == nil || hasNoSegment(err) {
			notice.Note(ctx, from+" was left without a whole packet, and is removed")
			err = nil
		}
		return errors.Join(err, p.abandon())
	}
	_ = os.Chtimes(p.file.Name(), time.Time{}, original.ModTime()) // if this fails, the archive is only kept longer
	if err := s.commit(ctx, p); err != nil {
		return err
	}
	s.pruner.add(unknownEntry(n, p.size), original.ModTime(), p.size)
	warnOfLosses(ctx, from, salvager.Losses())
	notice.Note(ctx, fmt.Sprintf("finished %s, which an earlier recorder left with %s", s.pruner.path(n), units.Counted(p.packets, "packet")))
	return nil
}

// An undamaged reads a part whose missing end is no loss, so that it does not count as damaged.
type undamaged struct{ *archive.Salvager }

// Origin returns the part's, for a copy to inherit.
func (u undamaged) Origin() archive.Origin { return u.Salvager.Origin() &^ archive.FromDamaged }

// hasNoSegment reports whether a salvager has failed because nothing is intact.
// After a power cut, even the header may be missing.
func hasNoSegment(err error) bool {
	_, damaged := errors.AsType[*pcapio.DamageError](err)
	_, foreign := errors.AsType[*pcapio.NotCaptureError](err)
	return damaged || foreign
}

// warnOfLosses tells of damage inside a part. That its end is missing is no loss.
func warnOfLosses(ctx context.Context, path string, losses []archive.Loss) {
	for _, loss := range losses {
		if loss.Unbounded || loss.Packets == 0 {
			continue
		}
		notice.Warn(ctx, fmt.Sprintf("%s is damaged from byte %d, and has lost %s there", path, loss.Offset, units.Counted(loss.Packets, "packet")))
	}
}
