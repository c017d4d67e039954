package job

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/split/files"
)

// walk follows links to files but not to directories, which could form a loop.
func (r *runner) walk(ctx context.Context, inputs []*input, argument *open.Input, dir string) ([]*input, error) {
	// Finding a store lists its directory too, which is slow if that is large.
	list := sync.OnceValues(func() ([]entry, error) { return listSorted(dir) })
	hasStoreFile := func() bool {
		entries, _ := list() // its error is reported below
		return slices.ContainsFunc(entries, func(e entry) bool { return store.Owns(e.name) })
	}
	if store.IsMarked(dir) || hasStoreFile() {
		if stored := r.findStore(ctx, argument, dir); stored != nil {
			return append(inputs, stored), nil
		}
	}
	entries, err := list()
	if err != nil {
		r.observer.Done(Outcome{Input: dir, Err: fsys.Explain("read the directory", dir, err)})
	}
	inputs = slices.Grow(inputs, len(entries))
	lead := strings.TrimSuffix(filepath.Join(dir, "_"), "_") // to spare cleaning each path
	for _, entry := range entries {
		path := lead + entry.name
		found := open.Path(path)
		found.Shift = argument.Shift
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case entry.kind.IsDir() && r.Input.Recursive && !fsys.IsBackup(entry.name):
			if inputs, err = r.walk(ctx, inputs, argument, path); err != nil {
				return nil, err
			}
		case entry.kind.IsDir() || files.IsMarker(entry.name):
		case !entry.kind.IsRegular() && found.Live():
			r.observer.Skipped(path + " is not a regular file")
		default:
			inputs = append(inputs, &input{Input: found, path: path, argument: argument.Name()})
		}
	}
	return inputs, nil
}

// An entry is what a directory says of a file.
type entry struct {
	name string
	kind fs.FileMode
}

// listSorted is os.ReadDir, which spends half its time asking entries for their names.
func listSorted(path string) ([]entry, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listed, err := dir.ReadDir(-1)
	entries := make([]entry, len(listed))
	for i, each := range listed {
		entries[i] = entry{each.Name(), each.Type()}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, err
}
