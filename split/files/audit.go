package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
)

// A set's first files are checked by name and size. Looking up all of them would
// slow a large split, so the rest are checked against a listing of the directory.
const (
	maxAuditedFiles     = 1 << 11
	maxAuditedLiveFiles = 1 << 16
)

// A VanishedError says that an output is not what was written to it.
type VanishedError struct {
	// What names the file or files.
	What string
}

func (e *VanishedError) Error() string {
	return e.What + " was removed or changed during the run, so the output is not whole; run again with -d, and leave the output alone until the run has ended"
}

// A namedFile is a file that was opened by a path.
type namedFile struct {
	path   string
	opened fs.FileInfo
}

// check fails unless the path still leads to the file, and that has grown by at least growth.
func (f *namedFile) check(growth int64) error {
	info, err := os.Stat(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fsys.Explain("check", f.path, err)
	}
	if err != nil || !fsys.SameFile(info, f.opened) || info.Size() < f.opened.Size()+growth {
		return &VanishedError{f.path}
	}
	return nil
}

// A writtenFiles is what one transaction has written.
type writtenFiles struct {
	set   *Set
	lists []*backend.FileList
	// created are the set's Exact files.
	created []namedFile
	// partial is set if some files are in no list, so that only a directory listing checks them.
	partial bool
	// err is the result of the audit.
	err error
}

func (w *writtenFiles) sum() (sum backend.NameSum) {
	for _, list := range w.lists {
		sum = sum.Plus(list.Sum)
	}
	return sum
}

func (w *writtenFiles) hasUnlisted() bool {
	return slices.ContainsFunc(w.lists, (*backend.FileList).HasUnlisted)
}

// checkSizes looks up the listed files on several threads, and sets err for each set that
// has lost one.
func checkSizes(written []*writtenFiles) {
	type job struct {
		written *writtenFiles
		entries []backend.Entry
		err     error
	}
	const filesForAThread = 256
	jobs := make([]job, 0, len(written))
	total := 0
	for _, w := range written {
		w.partial = w.partial || w.hasUnlisted()
		for _, list := range w.lists {
			for entries := range slices.Chunk(list.Listed, filesForAThread) {
				jobs = append(jobs, job{written: w, entries: entries})
				total += len(entries)
			}
		}
	}
	threads := min(runtime.GOMAXPROCS(0), total/filesForAThread+1)
	check := func(thread int) {
		var files fsys.DirCache // it opens the directory by its path, to notice if that is gone
		defer files.Close()
		for i := thread * len(jobs) / threads; i < (thread+1)*len(jobs)/threads; i++ {
			jobs[i].err = checkEntries(&files, jobs[i].written.set.Path(), jobs[i].entries)
		}
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { check(thread) })
	}
	check(0)
	others.Wait()
	for _, s := range jobs {
		if s.written.err == nil {
			s.written.err = s.err
		}
	}
}

func checkEntries(files *fsys.DirCache, dir string, entries []backend.Entry) error {
	for _, entry := range entries {
		size, err := files.Size(dir, entry.Name)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && size != entry.Size:
			return &VanishedError{filepath.Join(dir, entry.Name)}
		case err != nil:
			return fsys.Explain("check", filepath.Join(dir, entry.Name), err)
		}
	}
	return nil
}

// checkListing compares a directory with the written files of all sets that were
// written in it, if any has files that checkSizes has not seen.
func checkListing(written []*writtenFiles) {
	var sets []*Set
	first := written[0].set
	expected := first.found.foreign
	found := map[*Set]backend.NameSum{}
	for _, w := range written {
		expected = expected.Plus(w.sum())
		if w.err == nil && w.partial {
			sets = append(sets, w.set)
		}
	}
	if len(sets) == 0 {
		return
	}
	// One sum for the whole directory usually agrees, which spares parsing every name.
	var all backend.NameSum
	ctx := context.Background()
	extension := first.Format.extension()
	err := eachName(ctx, first, func(name string) error {
		if strings.HasSuffix(name, extension) {
			all = all.Plus(backend.SumOf(name))
		}
		return nil
	})
	if err == nil && all == expected {
		return
	}
	if err == nil {
		_, err = scan(ctx, sets, func(set *Set, name string) error {
			found[set] = found[set].Plus(backend.SumOf(name))
			return nil
		}, nil)
	}
	for _, w := range written {
		switch {
		case w.err != nil || !w.partial:
		case err != nil:
			w.err = err
		// Where the first files exist but none is found, the file system lists names in another spelling.
		case found[w.set] != w.sum() && found[w.set].Count > 0:
			w.err = &VanishedError{fmt.Sprintf("one of the files of %s in %s", w.set.Prefix, w.set.Path())}
		}
	}
}
