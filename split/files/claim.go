package files

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// A Claim is the sole right to write a set's files. While it lasts, and after
// it if the run does not finish, a marker stands beside them.
type Claim struct {
	set *Set
	dir fsys.Dir
	// marker is nil if a Batch's marker stands for the set.
	marker  *marker
	subdirs *[256]atomic.Bool // which are known to exist

	record          *record
	earlier         earlierOutputs
	audited, undone bool
}

// Claim creates the set's directory, locks the set and, if Earlier is Delete,
// moves its earlier outputs out of the way. It first calls Survey if nobody has.
func (s *Set) Claim(ctx context.Context) (_ *Claim, err error) {
	if !s.found.surveyed {
		if err := Survey(ctx, []*Set{s}, nil); err != nil {
			return nil, err
		}
	}
	s.found.surveyed = false
	c := &Claim{set: s, record: &record{set: s}}
	if s.Subdirs {
		c.subdirs = new([256]atomic.Bool)
	}
	if s.place != nil {
		c.dir, err = s.place.enter(ctx)
	} else if err = s.makeDirectory(); err == nil {
		c.marker, c.dir, err = occupy(s.Path(), s.markerName(), s.Prefix)
	}
	if err != nil {
		return nil, err
	}
	if err := c.clear(ctx); err != nil {
		return nil, errors.Join(err, c.Release(false))
	}
	return c, nil
}

// occupy raises a marker in a directory, and opens that.
func occupy(path, markerName, outputs string) (*marker, fsys.Dir, error) {
	m, err := raiseMarker(filepath.Join(path, markerName), outputs)
	if err != nil {
		return nil, nil, fsys.Explain("write in", path, err)
	}
	if m == nil {
		return nil, nil, busyError(path, outputs)
	}
	dir, err := fsys.OpenDir(path)
	if err != nil {
		return nil, nil, errors.Join(fsys.Explain("open", path, err), m.lower(false))
	}
	return m, dir, nil
}

func (s *Set) makeDirectory() error {
	if err := s.makeGivenDirectory(); err != nil {
		return err
	}
	path := s.Dir
	for name := range strings.FieldsFuncSeq(s.Below, func(r rune) bool { return r == filepath.Separator }) {
		path = filepath.Join(path, name)
		if err := fsys.MakeOwnDirectory(path, s.Readers.DirMode(path)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) makeGivenDirectory() error {
	return fsys.Explain("create the output directory", s.Dir, os.MkdirAll(s.Dir, s.Readers.DirMode(s.Dir)))
}

// clear makes way for this run's files, and removes the markers of the runs that it replaces.
func (c *Claim) clear(ctx context.Context) error {
	s := c.set
	if err := c.prepareEarlier(ctx); err != nil {
		return err
	}
	for _, name := range s.found.markers {
		// A shard replaces only part of what another division's marker stands for.
		if own := name == s.markerName(); own && c.marker == nil || !own && s.Shard.Count == 0 {
			if err := c.remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Writer returns the writer of the set's buckets. Close it before Release.
func (c *Claim) Writer(r Resources, o Options) (*Writer, error) {
	s := c.set
	pattern, r := s.lanePattern(r, o)
	audited, permissions := maxAuditedFiles, s.Readers.FileMode(s.Path())
	if s.Live {
		audited = maxAuditedLiveFiles
	}
	return newWriter(pattern, r, func() backend.Store {
		place := backend.Place{
			Dir: c.dir, Path: s.Path(), Permissions: permissions, Name: c.namer(),
			Ledger: &backend.Ledger{}, MaxListed: audited/r.Threads + 1, Wrote: o.Wrote,
		}
		c.record.ledgers = append(c.record.ledgers, place.Ledger)
		return backend.InDirectory(place, r.OpenFiles/r.Threads, pattern.storeOptions())
	})
}

// lanePattern returns what the set's lanes have in common, and what they may use.
func (s *Set) lanePattern(r Resources, o Options) (lane, Resources) {
	pattern := lane{options: o.withDefaults(), format: s.Format, appending: s.Earlier == Append, live: s.Live, sole: s.soleKey()}
	if o.Spare != nil {
		return pattern, o.Spare.settle(r)
	}
	r = r.withDefaults()
	if pattern.sole != nil {
		r.Threads = 1
	}
	return pattern, r
}

// namer returns the function with which one lane names its files.
func (c *Claim) namer() func(*pool.File) (string, error) {
	name := make([]byte, 0, len(c.set.Prefix)+c.set.Group.LongestName())
	extension := c.set.Format.extension()
	return func(file *pool.File) (string, error) {
		name = c.set.appendName(name[:0], file.Key, file.Part, extension)
		if c.set.Subdirs {
			if number := subdirOf(name[subdirLength:]); !c.subdirs[number].Load() {
				if err := fsys.MakeOwnDirectory(filepath.Join(c.set.Path(), subdirName(number)), c.set.Readers.DirMode(c.set.Path())); err != nil {
					return "", err
				}
				c.subdirs[number].Store(true)
			}
		}
		return string(name), nil
	}
}

// Create makes one of the set's Exact files, for reading and writing.
func (c *Claim) Create(name string) (*os.File, error) {
	path := filepath.Join(c.set.Path(), name)
	file, err := fsys.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, c.set.Readers.FileMode(c.set.Path()))
	if err != nil {
		return nil, fsys.Explain("create", path, err)
	}
	if info, err := file.Stat(); err == nil {
		c.record.created = append(c.record.created, namedFile{path, info})
	}
	return file, nil
}

// Audit checks that all that was written under a claim is still there. It is
// called once the writing is over. Most of a Batch's files are checked when that ends.
func (c *Claim) Audit() error {
	c.audited = true
	for _, file := range c.record.created {
		if err := file.check(0); err != nil {
			return err
		}
	}
	if c.marker == nil {
		return nil
	}
	records := []*record{c.record}
	// The listing takes longer, and cannot be shared out.
	var listing sync.WaitGroup
	listed := record{set: c.set, ledgers: c.record.ledgers, partial: c.record.hasUnlisted()}
	if listed.partial {
		listing.Go(func() { checkListing([]*record{&listed}) })
	}
	checkSizes(records)
	listing.Wait()
	c.record.err = cmp.Or(c.record.err, listed.err)
	return cmp.Or(c.record.err, c.marker.check())
}

// Release ends the claim. If the run has finished and its files are still there, the
// earlier outputs are given up. If not, they are restored, or else the marker stays.
func (c *Claim) Release(finished bool) (err error) {
	if finished && !c.audited {
		err = c.Audit()
	}
	if finished && err == nil {
		if c.Replaces() {
			err = c.earlier.backup.Delete()
		}
		return fsys.Cleanup(errors.Join(err, c.vacate(true)))
	}
	// Without its marker, the claim cannot tell its files from another run's.
	if !c.CanUndo() || c.marker != nil && c.marker.check() != nil {
		return errors.Join(err, c.vacate(false))
	}
	undoErr := c.undo()
	leftByAKill := c.set.Unfinished() || c.Replaces() && c.earlier.backup.Inherited
	return errors.Join(err, undoErr, c.vacate(undoErr == nil && !leftByAKill))
}

// vacate gives up the directory, and removes the marker if the files there are whole.
func (c *Claim) vacate(whole bool) error {
	if c.marker == nil {
		c.set.place.leave(c.record, whole)
		return nil
	}
	return errors.Join(fsys.Explain("close", c.set.Path(), c.dir.Close()), c.marker.lower(whole))
}
