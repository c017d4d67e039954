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

// check fails unless the path still leads to the file, and that has grown by so much.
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

// A record is what one claim has written.
type record struct {
	set     *Set
	ledgers []*backend.Ledger
	// created are the Exact files.
	created []namedFile
	// partial is set if the ledgers do not list all files.
	partial bool
	// err is the result of the audit.
	err error
}

func (r *record) sum() (sum backend.Sum) {
	for _, ledger := range r.ledgers {
		sum = sum.Plus(ledger.Sum)
	}
	return sum
}

func (r *record) hasUnlisted() bool {
	return slices.ContainsFunc(r.ledgers, func(ledger *backend.Ledger) bool { return uint64(len(ledger.Listed)) < ledger.Sum.Count })
}

// checkSizes looks up the listed files.
func checkSizes(records []*record) {
	type share struct {
		record  *record
		entries []backend.Entry
		err     error
	}
	const filesForAThread = 256
	shares := make([]share, 0, len(records))
	total := 0
	for _, r := range records {
		r.partial = r.partial || r.hasUnlisted()
		for _, ledger := range r.ledgers {
			for entries := range slices.Chunk(ledger.Listed, filesForAThread) {
				shares, total = append(shares, share{record: r, entries: entries}), total+len(entries)
			}
		}
	}
	threads := min(runtime.GOMAXPROCS(0), total/filesForAThread+1)
	check := func(thread int) {
		var files fsys.Neighbours // it opens a directory anew, which may have lost its name
		defer files.Close()
		for i := thread * len(shares) / threads; i < (thread+1)*len(shares)/threads; i++ {
			shares[i].err = checkEntries(&files, shares[i].record.set.Path(), shares[i].entries)
		}
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { check(thread) })
	}
	check(0)
	others.Wait()
	for _, s := range shares {
		if s.record.err == nil {
			s.record.err = s.err
		}
	}
}

func checkEntries(files *fsys.Neighbours, dir string, entries []backend.Entry) error {
	for _, entry := range entries {
		switch size, err := files.Size(dir, entry.Name); {
		case errors.Is(err, fs.ErrNotExist), err == nil && size != entry.Size:
			return &VanishedError{filepath.Join(dir, entry.Name)}
		case err != nil:
			return fsys.Explain("check", filepath.Join(dir, entry.Name), err)
		}
	}
	return nil
}

// checkListing compares a directory with the records of all sets that were
// written in it, if any has files that checkSizes has not seen.
func checkListing(records []*record) {
	var sets []*Set
	first := records[0].set
	expected, found := first.found.strangers, map[*Set]backend.Sum{}
	for _, r := range records {
		expected = expected.Plus(r.sum())
		if r.err == nil && r.partial {
			sets = append(sets, r.set)
		}
	}
	if len(sets) == 0 {
		return
	}
	// One sum for the whole directory usually agrees, which spares parsing every name.
	var all backend.Sum
	ctx, extension := context.Background(), first.Format.extension()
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
	for _, r := range records {
		switch {
		case r.err != nil || !r.partial:
		case err != nil:
			r.err = err
		// Where the first files exist but none is found, the file system lists names in another spelling.
		case found[r.set] != r.sum() && found[r.set].Count > 0:
			r.err = &VanishedError{fmt.Sprintf("one of the files of %s in %s", r.set.Prefix, r.set.Path())}
		}
	}
}
