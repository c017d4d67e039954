package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/files/pool"
	"github.com/capsplit/capsplit/internal/files/store"
	"github.com/capsplit/capsplit/internal/fsys"
)

// A Claim is the sole right to write a set's files. While it lasts, and after
// it if the run does not finish, a marker stands beside them.
type Claim struct {
	set *Set
	dir fsys.Dir
	// marker is nil if a Batch's marker stands for the set.
	marker  *marker
	subdirs *[256]atomic.Bool // which are known to exist

	record  *record
	audited bool
}

// Claim creates the set's directory, locks the set and, if Earlier is Delete,
// deletes its earlier outputs. It first calls Survey if nobody has.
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
	if err := makeGivenDirectory(s.Dir); err != nil {
		return err
	}
	path := s.Dir
	for name := range strings.FieldsFuncSeq(s.Below, func(r rune) bool { return r == filepath.Separator }) {
		path = filepath.Join(path, name)
		if err := makeOwnDirectory(path); err != nil {
			return err
		}
	}
	return nil
}

func makeGivenDirectory(path string) error {
	return fsys.Explain("create the output directory", path, os.MkdirAll(path, 0o777))
}

// makeOwnDirectory creates a directory whose name capsplit made up.
func makeOwnDirectory(path string) error {
	err := os.Mkdir(path, 0o777)
	if !errors.Is(err, fs.ErrExist) {
		return fsys.Explain("create the directory", path, err)
	}
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("%s should be a directory, but is a file or a symbolic link; move it away", path)
	}
	return nil
}

// clear removes what earlier runs left and this one replaces.
func (c *Claim) clear(ctx context.Context) error {
	s := c.set
	remove := func(name string) error {
		if err := c.dir.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return fsys.Explain("delete", filepath.Join(s.Path(), name), err)
		}
		return nil
	}
	if s.Earlier == Delete {
		if err := s.eachEarlier(ctx, remove); err != nil {
			return err
		}
	}
	for _, name := range s.found.markers {
		// A shard replaces only part of what another division's marker stands for.
		if own := name == s.markerName(); own && c.marker == nil || !own && s.Shard.Count == 0 {
			if err := remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Writer returns the writer of the set's buckets. Close it before Release.
func (c *Claim) Writer(r Resources) (*Writer, error) { return NewWriter(c, r, Options{}) }

// NewWriter is Claim.Writer with options.
func NewWriter(c *Claim, r Resources, o Options) (*Writer, error) {
	s := c.set
	pattern, r := s.lanePattern(r, o)
	audited := maxAuditedFiles
	if s.Live {
		audited = maxAuditedLiveFiles
	}
	return newWriter(pattern, r, func() store.Store {
		place := store.Place{Dir: c.dir, Path: s.Path(), Name: c.namer(), Ledger: &store.Ledger{}, MaxListed: audited/r.Threads + 1, Wrote: o.Wrote}
		c.record.ledgers = append(c.record.ledgers, place.Ledger)
		return store.InDirectory(place, r.OpenFiles/r.Threads, pattern.storeOptions())
	})
}

// lanePattern returns what the set's lanes have in common, and what they may use.
func (s *Set) lanePattern(r Resources, o Options) (lane, Resources) {
	pattern := lane{options: o.withDefaults(), format: s.Format, appending: s.Earlier == Append, live: s.Live, sole: s.soleKey()}
	if o.Spare != nil {
		return pattern, o.Spare.settle(r)
	}
	if r = r.withDefaults(); pattern.sole != nil {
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
				if err := makeOwnDirectory(filepath.Join(c.set.Path(), subdirName(number))); err != nil {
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
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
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
func Audit(c *Claim) error {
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

// Release ends the claim. The marker is removed only if the run has finished,
// and its files are still there.
func (c *Claim) Release(finished bool) (err error) {
	if finished && !c.audited {
		err = Audit(c)
	}
	if c.marker == nil {
		c.set.place.leave(c.record, finished && err == nil)
		return err
	}
	err = errors.Join(err, fsys.Explain("close", c.set.Path(), c.dir.Close()))
	return errors.Join(err, c.marker.lower(finished && err == nil))
}
