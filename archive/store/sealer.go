package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
)

// A sealer syncs each written archive, gives it its final name and catalogues it. It has
// a goroutine of its own, so that the input does not wait for the disk.
type sealer struct {
	pruner    *pruner
	catalogue catalogue
	options   archive.Options
	// liveBytes is how much of the catalogue was about existing archives when compact last counted.
	liveBytes int64
	// resumable has the numbers of the leftover parts whose missing ends are still in files.
	resumable map[uint64]bool
}

// seal makes a whole part durable and gives it its name.
func (s *sealer) seal(ctx context.Context, p *part) error {
	recorded := s.pruner.now()
	// If the clock was set back during the run, the next run must not find the archive old.
	if recorded.Round(0).After(time.Now()) {
		_ = os.Chtimes(p.file.Name(), time.Time{}, recorded) // not every file system can set times
	}
	if err := s.commit(ctx, p); err != nil {
		return err
	}
	e := s.describe(ctx, p.name, p.size)
	s.pruner.add(e, recorded, p.size)
	if e.has(indexed) {
		s.writeOptional(ctx, func() error { return s.catalogue.addRow(&e) })
	}
	s.compact(ctx, false)
	return nil
}

// commit syncs a part, verifies it if that is asked for, and renames it.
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
		err = s.pruner.retry(ctx, nil, p.file.Commit)
	}
	return errors.Join(err, p.file.Close())
}

// describe returns a sealed archive's entry, and stores its host filter.
func (s *sealer) describe(ctx context.Context, n name, size int64) entry {
	var hosts hostFilter
	e, err := describe(ctx, s.pruner.path(n), n, &hosts)
	if err != nil {
		return unknownEntry(n, size)
	}
	s.writeOptional(ctx, func() error { return s.catalogue.addHosts(&e, &hosts) })
	return e
}

// writeOptional writes something that the store can do without, so a failure is only a note.
func (s *sealer) writeOptional(ctx context.Context, write func() error) {
	err := s.pruner.retry(ctx, nil, write)
	s.pruner.catalogueBytes.Store(s.catalogue.size())
	if err != nil {
		notice.Note(ctx, "queries may be slower: "+err.Error())
	}
}

// compact writes the catalogue anew if a third of it is about deleted archives.
func (s *sealer) compact(ctx context.Context, always bool) {
	const slack = 1 << 10
	// Counting takes time for each archive, so it is done only after some growth.
	if !always && s.catalogue.size() <= s.liveBytes+s.liveBytes/8+slack {
		return
	}
	entries := s.pruner.entries()
	s.liveBytes = 0
	for i := range entries {
		s.liveBytes += entries[i].cacheBytes()
	}
	if always || s.catalogue.size() > s.liveBytes+s.liveBytes/2+slack {
		s.writeOptional(ctx, func() error { return s.catalogue.rewrite(entries) })
		s.pruner.update(entries...)
	}
}
