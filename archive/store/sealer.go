package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
)

// A sealer does all that follows the writing of an archive, and all that an earlier
// recorder left undone. It is for one goroutine, which the input never waits for.
type sealer struct {
	keeper    *keeper
	catalogue catalogue
	options   archive.Options
	// needed is how much of the catalogue was in use when that was last looked at.
	needed int64
	// resumable has the numbers of the leftover parts whose missing ends are still in files.
	resumable map[uint64]bool
}

// seal makes a whole part durable and gives it its name.
func (s *sealer) seal(ctx context.Context, p *part) error {
	recorded := s.keeper.now()
	// If the clock was set back during the run, the next run must not find the archive old.
	if recorded.Round(0).After(time.Now()) {
		_ = os.Chtimes(p.file.Name(), time.Time{}, recorded) // not every file system can
	}
	if err := s.commit(ctx, p); err != nil {
		return err
	}
	e := s.describe(ctx, p.name, p.size)
	s.keeper.add(e, recorded, p.size)
	if e.has(indexed) {
		s.tryTo(ctx, func() error { return s.catalogue.addRow(&e) })
	}
	s.compact(ctx, false)
	return nil
}

func (s *sealer) commit(ctx context.Context, p *part) error {
	err := p.file.Sync()
	if err == nil && s.options.Verify {
		content := p.file.ReadBack()
		if _, fault := archive.VerifyArchive(ctx, pcapio.NewInputAt(p.file.Name(), content, p.size)); fault != nil {
			// The cause is not wrapped: this is a failure to write, not a damaged input.
			err = fmt.Errorf("an archive does not read back as it was written, so check the disk: %s", fault.Error())
		}
	}
	if err == nil {
		err = s.keeper.retry(ctx, nil, p.file.Commit)
	}
	return errors.Join(err, p.file.Close())
}

// describe returns a sealed archive's entry, and stores its host filter.
func (s *sealer) describe(ctx context.Context, n name, size int64) entry {
	var hosts hostFilter
	e, err := describe(ctx, s.keeper.path(n), n, &hosts)
	if err != nil {
		return unknownEntry(n, size)
	}
	s.tryTo(ctx, func() error { return s.catalogue.addHosts(&e, &hosts) })
	return e
}

// tryTo writes something that the store can do without.
func (s *sealer) tryTo(ctx context.Context, write func() error) {
	err := s.keeper.retry(ctx, nil, write)
	s.keeper.cache.Store(s.catalogue.size())
	if err != nil {
		notice.Note(ctx, "queries may be slower: "+err.Error())
	}
}

// compact writes the catalogue anew if a third of it is about deleted archives.
func (s *sealer) compact(ctx context.Context, always bool) {
	const slack = 1 << 10
	if !always && s.catalogue.size() <= s.needed+s.needed/8+slack {
		return
	}
	entries := s.keeper.entries()
	s.needed = 0
	for i := range entries {
		s.needed += entries[i].cacheBytes()
	}
	if always || s.catalogue.size() > s.needed+s.needed/2+slack {
		s.tryTo(ctx, func() error { return s.catalogue.rewrite(entries) })
		s.keeper.update(entries...)
	}
}

// catchUp finishes the parts that an earlier recorder left, and describes the
// archives that the catalogue lacks. An interruption ends only the latter.
func (s *sealer) catchUp(ctx context.Context, left []listed) error {
	steady := context.WithoutCancel(ctx)
	for _, each := range left {
		if err := s.finish(steady, each); err != nil {
			return err
		}
	}
	changed := false
	for _, e := range s.keeper.entries() {
		if !e.has(indexed) && ctx.Err() == nil {
			e = s.describe(steady, e.name, e.size)
			s.keeper.update(e)
			changed = changed || e.has(indexed)
		}
	}
	s.compact(steady, changed)
	s.keeper.cache.Store(s.catalogue.size())
	return nil
}

// finish turns a part that was left behind into a sealed archive, by way of a
// copy. If that is itself interrupted, the part is still there for the next try.
func (s *sealer) finish(ctx context.Context, left listed) error {
	path := s.keeper.path(left.name)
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
	s.keeper.grow(-original.Size())
	return removeRegular(path + archive.PartSuffix)
}

func (s *sealer) copyIntact(ctx context.Context, n name, original fs.FileInfo) error {
	from := s.keeper.path(n) + archive.PartSuffix
	in, err := pcapio.OpenFile(from)
	if err != nil {
		return err
	}
	salvager, err := archive.Salvage(ctx, in)
	if err != nil {
		return err
	}
	defer salvager.Close()
	p, err := createPart(ctx, s.keeper, n, nil, original)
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
	_ = os.Chtimes(p.file.Name(), time.Time{}, original.ModTime()) // or else it is only kept longer
	if err := s.commit(ctx, p); err != nil {
		return err
	}
	s.keeper.add(unknownEntry(n, p.size), original.ModTime(), p.size)
	warnOfLosses(ctx, from, salvager.Losses())
	notice.Note(ctx, fmt.Sprintf("finished %s, which an earlier recorder left with %s", s.keeper.path(n), units.Counted(p.packets, "packet")))
	return nil
}

// An undamaged is a part whose missing end is no loss.
type undamaged struct{ *archive.Salvager }

// Origin is for a copy to inherit.
func (u undamaged) Origin() archive.Origin { return u.Salvager.Origin() &^ archive.FromDamaged }

// hasNoSegment reports whether a salvager has failed for want of anything intact.
// After a power cut, not even the header need be.
func hasNoSegment(err error) bool {
	_, damaged := errors.AsType[*pcapio.DamageError](err)
	_, foreign := errors.AsType[*pcapio.NotCaptureError](err)
	return damaged || foreign
}

// warnOfLosses tells of damage inside a part. That its end is missing is no loss.
func warnOfLosses(ctx context.Context, path string, losses []archive.Loss) {
	for _, loss := range slices.DeleteFunc(slices.Clone(losses), func(l archive.Loss) bool { return l.Unbounded || l.Packets == 0 }) {
		notice.Warn(ctx, fmt.Sprintf("%s is damaged from byte %d, and has lost %s there", path, loss.Offset, units.Counted(loss.Packets, "packet")))
	}
}

func removeRegular(path string) error {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return fsys.Explain("delete", path, os.Remove(path))
}
