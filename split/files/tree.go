package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/session"
)

// A Tree is several sets that one run writes under one directory. Their transactions
// cost no system call: each directory is opened once, and has one marker that lists the
// markers of its sets. A set gets a marker file of its own only if it fails.
type Tree struct {
	// input tells this tree from others in the directory, and markerName is made from it.
	input, markerName string
	top               *treeDir
	dirs              []*treeDir

	mu sync.Mutex
	// unchecked are the finished sets whose files have not been looked up. They list this
	// many files in all.
	unchecked []*writtenFiles
	listed    int
}

// maxTreeListed bounds the names that a tree keeps until its end.
const maxTreeListed = 1 << 17

// A treeDir is one directory of a Tree.
type treeDir struct {
	tree *Tree
	// example is a set that has the directory as its Path.
	example *Set
	sets    []*Set

	mu     sync.Mutex
	marker *marker
	dir    fsys.Dir
	// waiting counts the sets that are not Done.
	waiting int
	written []*writtenFiles
	// unmarked is set if a set failed, and could not be given its own marker.
	unmarked bool
	// vanished is set if the marker was removed, and err if releasing it failed.
	vanished, err error
}

// NewTree joins sets that have the same Dir. The input tells them from other trees there.
func NewTree(sets []*Set, input string, shard session.JobShard) *Tree {
	family := fmt.Sprintf("%s/%s%s/%d/%d", input, sets[0].Group.Name(), sets[0].Format.extension(), shard.Index, shard.Count)
	t := &Tree{input: input, markerName: markerStem(family)}
	// The top directory keeps its marker until the end. Otherwise a run that was killed between
	// two subdirectories would leave none.
	t.top = &treeDir{tree: t, example: &Set{Dir: sets[0].Dir, Readers: sets[0].Readers}, waiting: 1}
	t.dirs = []*treeDir{t.top}
	byPath := map[string]*treeDir{t.top.example.Path(): t.top}
	for _, set := range sets {
		path := set.Path()
		set.treeDir = byPath[path]
		if set.treeDir == nil {
			set.treeDir = &treeDir{tree: t, example: set}
			byPath[path] = set.treeDir
			t.dirs = append(t.dirs, set.treeDir)
		}
		set.treeDir.sets = append(set.treeDir.sets, set)
		set.treeDir.waiting++
	}
	return t
}

// Unfinished reports whether a run that did not finish has left the tree's marker.
func (t *Tree) Unfinished() bool {
	path := filepath.Join(t.top.example.Dir, t.markerName)
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	live, _, _ := inspectMarker(path)
	return !live
}

// Begin creates the top directory and its marker. Call it after Preflight.
func (t *Tree) Begin(ctx context.Context) error {
	_, err := t.top.open(ctx)
	return err
}

// open creates, locks and opens the directory, unless that has been done.
func (d *treeDir) open(ctx context.Context) (fsys.Dir, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.marker != nil {
		return d.dir, nil
	}
	m, dir, err := d.example.lockDirectory(d.tree.markerName, d.tree.input)
	if err != nil {
		return nil, err
	}
	inherited := listedIn(m.file)
	err = d.listSets(m, inherited)
	if err == nil {
		err = d.checkAlone(ctx)
	}
	if err != nil {
		_ = m.list(d.tree.input, inherited) // the first error is the one to report
		return nil, errors.Join(err, dir.Close(), m.release(!m.inherited))
	}
	d.marker, d.dir = m, dir
	return dir, nil
}

// listSets lists the sets in the marker. Other sets that a killed run had listed there get
// marker files of their own.
func (d *treeDir) listSets(m *marker, inherited []string) error {
	names := make([]string, len(d.sets))
	own := map[string]bool{}
	for i, set := range d.sets {
		names[i] = set.markerName()
		if len(inherited) > 0 {
			own[names[i]] = true
		}
	}
	var err error
	for _, name := range inherited {
		if err == nil && !own[name] {
			err = createMarker(filepath.Join(d.example.Path(), name), "a run that was killed")
		}
	}
	if err == nil {
		err = m.list(d.tree.input, names)
	}
	return fsys.Explain("write in", d.example.Path(), err)
}

// checkAlone fails if another run has begun on one of the sets since Preflight. Its marker
// would have another name, so the lock does not exclude it.
func (d *treeDir) checkAlone(ctx context.Context) error {
	if len(d.sets) == 0 {
		return nil
	}
	var busy error
	_, err := scan(ctx, d.sets, nil, func(set *Set, m foundMarker) {
		if m.live {
			busy = busyError(set.Path(), set.Prefix)
		}
	}, d.tree.markerName)
	if err != nil {
		return err
	}
	return busy
}

// endSet takes over the files of a set whose transaction has ended, to check them later.
func (d *treeDir) endSet(files *writtenFiles, finished bool) {
	d.mu.Lock()
	d.written = append(d.written, files)
	if !finished {
		d.markUnfinished(files.set)
	}
	d.mu.Unlock()

	t := d.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unchecked = append(t.unchecked, files)
	for _, list := range files.lists {
		t.listed += len(list.Listed)
	}
	if t.listed > maxTreeListed {
		checkSizes(t.unchecked)
		for _, checked := range t.unchecked {
			for _, list := range checked.lists {
				list.Listed = nil
			}
		}
		t.unchecked, t.listed = nil, 0
	}
}

// markUnfinished gives a set a marker file of its own.
func (d *treeDir) markUnfinished(set *Set) {
	if createMarker(filepath.Join(set.Path(), set.markerName()), set.Prefix) != nil {
		d.unmarked = true
	}
}

// Done says that a set will have no further transaction. Its directory is released once all
// sets of its Tree there are done.
func (s *Set) Done() {
	d := s.treeDir
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting--
	if d.waiting == 0 {
		d.release(true)
	}
}

// release closes the directory and unlocks its marker, which it removes if the sets are finished.
func (d *treeDir) release(finished bool) {
	if d.marker == nil {
		return
	}
	d.checkMarker()
	if !finished && !d.unmarked {
		_ = d.marker.list(d.tree.input, nil) // a longer list only errs on the safe side
	}
	whole := finished && !d.unmarked && d.vanished == nil
	d.err = errors.Join(fsys.Explain("close", d.example.Path(), d.dir.Close()), d.marker.release(whole))
	d.marker = nil
}

func (d *treeDir) checkMarker() {
	if d.marker != nil && d.vanished == nil {
		d.vanished = d.marker.check()
	}
}

// Release checks the sets' files and unlocks the directories. The top marker is removed only
// if the run has finished and all files are still there. It returns the sets that lost some.
func (t *Tree) Release(finished bool) (lost []*Set, err error) {
	checkSizes(t.unchecked)
	var first error
	for _, d := range t.dirs {
		d.checkMarker()
		if len(d.written) > 0 {
			checkListing(d.written)
		}
		for _, files := range d.written {
			if fault := cmp.Or(files.err, d.vanished); fault != nil {
				lost = append(lost, files.set)
				first = cmp.Or(first, fault)
				d.markUnfinished(files.set)
			}
		}
		first = cmp.Or(first, d.vanished)
	}
	for _, d := range t.dirs {
		d.release(d != t.top || finished && first == nil)
		err = errors.Join(err, d.err)
	}
	return lost, errors.Join(first, err)
}
