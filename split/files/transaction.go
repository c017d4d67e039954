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

// A Transaction is the sole right to write a set's files, and the means to undo that. While
// it lasts, and after it if the run does not finish, a marker stands beside the files.
type Transaction struct {
	set *Set
	dir fsys.Dir
	// marker is nil if a Tree's marker stands for the set.
	marker  *marker
	subdirs *[256]atomic.Bool // which are known to exist

	written         *writtenFiles
	earlier         earlierOutputs
	audited, undone bool
}

// Begin creates the set's directory, locks the set and, if Earlier is Delete, moves its
// earlier outputs aside. It first calls Preflight if nobody has.
func (s *Set) Begin(ctx context.Context) (_ *Transaction, err error) {
	if !s.found.checked {
		if err := Preflight(ctx, []*Set{s}, nil); err != nil {
			return nil, err
		}
	}
	s.found.checked = false
	t := &Transaction{set: s, written: &writtenFiles{set: s}}
	if s.Subdirs {
		t.subdirs = new([256]atomic.Bool)
	}
	if s.treeDir != nil {
		t.dir, err = s.treeDir.open(ctx)
	} else {
		t.marker, t.dir, err = s.lockDirectory(s.markerName(), s.Prefix)
	}
	if err != nil {
		return nil, err
	}
	if err := t.makeWay(ctx); err != nil {
		return nil, errors.Join(err, t.Release(false))
	}
	return t, nil
}

// lockDirectory creates and opens the set's directory, and acquires a marker in it.
func (s *Set) lockDirectory(markerName, outputs string) (*marker, fsys.Dir, error) {
	if err := s.makeDirectory(); err != nil {
		return nil, nil, err
	}
	path := s.Path()
	m, err := acquireMarker(filepath.Join(path, markerName), outputs)
	if err != nil {
		return nil, nil, fsys.Explain("write in", path, err)
	}
	if m == nil {
		return nil, nil, busyError(path, outputs)
	}
	dir, err := fsys.OpenDir(path)
	if err != nil {
		return nil, nil, errors.Join(fsys.Explain("open", path, err), m.release(false))
	}
	return m, dir, nil
}

func (s *Set) makeDirectory() error {
	if err := os.MkdirAll(s.Dir, s.Readers.DirMode(s.Dir)); err != nil {
		return fsys.Explain("create the output directory", s.Dir, err)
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

// makeWay prepares the earlier outputs for this run, and removes the markers of the runs that it replaces.
func (t *Transaction) makeWay(ctx context.Context) error {
	s := t.set
	if err := t.prepareEarlier(ctx); err != nil {
		return err
	}
	for _, name := range s.found.markers {
		// The set's own marker is replaced if a tree's marker stands for it. Another run's is
		// replaced unless this is a shard, which writes only some of that run's files.
		replaced := s.Shard.Count == 0
		if name == s.markerName() {
			replaced = t.marker == nil
		}
		if replaced {
			if err := t.remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Writers returns the writers of the set's buckets. Close them before Release.
func (t *Transaction) Writers(r Resources, o Options) (*Writers, error) {
	s := t.set
	template, r := s.writerTemplate(r, o)
	audited := maxAuditedFiles
	permissions := s.Readers.FileMode(s.Path())
	if s.Live {
		audited = maxAuditedLiveFiles
	}
	return newWriters(template, r, func() backend.Store {
		dir := backend.DirOptions{
			Dir: t.dir, Path: s.Path(), Permissions: permissions, Name: t.namer(),
			List: &backend.FileList{}, MaxListed: audited/r.Threads + 1, Wrote: o.Wrote,
		}
		t.written.lists = append(t.written.lists, dir.List)
		return backend.InDirectory(dir, r.OpenFiles/r.Threads, template.storeOptions())
	})
}

// writerTemplate returns what the set's writers have in common, and what they may use.
func (s *Set) writerTemplate(r Resources, o Options) (writer, Resources) {
	template := writer{options: o.withDefaults(), format: s.Format, appending: s.Earlier == Append, live: s.Live, sole: s.soleKey()}
	if o.Buffers != nil {
		return template, o.Buffers.resolve(r)
	}
	r = r.withDefaults()
	if template.sole != nil {
		r.Threads = 1
	}
	return template, r
}

// namer returns the function with which one writer names its files.
func (t *Transaction) namer() func(*pool.File) (string, error) {
	name := make([]byte, 0, len(t.set.Prefix)+t.set.Group.LongestName())
	extension := t.set.Format.extension()
	return func(file *pool.File) (string, error) {
		name = t.set.appendName(name[:0], file.Key, file.Part, extension)
		if t.set.Subdirs {
			if err := t.makeSubdir(subdirOf(name[subdirLength:])); err != nil {
				return "", err
			}
		}
		return string(name), nil
	}
}

func (t *Transaction) makeSubdir(number uint8) error {
	if t.subdirs[number].Load() {
		return nil
	}
	dir := t.set.Path()
	if err := fsys.MakeOwnDirectory(filepath.Join(dir, subdirName(number)), t.set.Readers.DirMode(dir)); err != nil {
		return err
	}
	t.subdirs[number].Store(true)
	return nil
}

// Create makes one of the set's Exact files, for reading and writing.
func (t *Transaction) Create(name string) (*os.File, error) {
	path := filepath.Join(t.set.Path(), name)
	file, err := fsys.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, t.set.Readers.FileMode(t.set.Path()))
	if err != nil {
		return nil, fsys.Explain("create", path, err)
	}
	if info, err := file.Stat(); err == nil {
		t.written.created = append(t.written.created, namedFile{path, info})
	}
	return file, nil
}

// Audit checks that all that the transaction wrote is still there. Call it once the writing
// is over. Most files of a set in a Tree are checked only by the tree's Release.
func (t *Transaction) Audit() error {
	t.audited = true
	for _, file := range t.written.created {
		if err := file.check(0); err != nil {
			return err
		}
	}
	if t.marker == nil {
		return nil
	}
	// Listing the directory takes longest and needs one thread, so it runs beside the look-ups.
	var listing sync.WaitGroup
	listed := writtenFiles{set: t.set, lists: t.written.lists, partial: t.written.hasUnlisted()}
	if listed.partial {
		listing.Go(func() { checkListing([]*writtenFiles{&listed}) })
	}
	checkSizes([]*writtenFiles{t.written})
	listing.Wait()
	t.written.err = cmp.Or(t.written.err, listed.err)
	return cmp.Or(t.written.err, t.marker.check())
}

// Release ends the transaction. If the run has finished and its files are still there, the
// earlier outputs are deleted. If not, they are restored, or else the marker stays.
func (t *Transaction) Release(finished bool) (err error) {
	if finished && !t.audited {
		err = t.Audit()
	}
	if finished && err == nil {
		if t.Replaces() {
			err = t.earlier.backup.Delete()
		}
		return fsys.Cleanup(errors.Join(err, t.joinFrames(), t.unlock(true)))
	}
	if !t.CanUndo() {
		_ = t.joinFrames() // the run's own failure is the one to report
	}
	// Without its marker, the transaction cannot tell its files from another run's.
	if !t.CanUndo() || t.marker != nil && t.marker.check() != nil {
		return errors.Join(err, t.unlock(false))
	}
	undoErr := t.undo()
	leftByAKill := t.set.Unfinished() || t.Replaces() && t.earlier.backup.Inherited
	return errors.Join(err, undoErr, t.unlock(undoErr == nil && !leftByAKill))
}

// joinFrames keeps each zstd file one frame, once an append will not be undone.
func (t *Transaction) joinFrames() (err error) {
	if t.set.Earlier != Append || t.set.Format.Compression != Zstd {
		return nil
	}
	for _, list := range t.written.lists {
		err = cmp.Or(err, list.JoinFrames(t.set.Path()))
	}
	return err
}

// unlock closes the directory, and removes the marker if the files there are whole.
func (t *Transaction) unlock(whole bool) error {
	if t.marker == nil {
		t.set.treeDir.endSet(t.written, whole)
		return nil
	}
	return errors.Join(fsys.Explain("close", t.set.Path(), t.dir.Close()), t.marker.release(whole))
}
