package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/files/internal/backend"
)

// A foundMarker is a marker that stands for some of a set's files.
type foundMarker struct {
	name string
	live bool
	// shared is set if it stands for other sets too.
	shared bool
}

// scan visits the outputs and the markers of sets that share a directory, except the ignored
// markers. Either function may be nil. It returns the sum of the foreign files: those that
// have the sets' extension but are not their outputs.
func scan(ctx context.Context, sets []*Set, output func(*Set, string) error, marker func(*Set, foundMarker), ignored ...string) (foreign backend.NameSum, err error) {
	index := setIndex{sets: sets}
	extension := sets[0].Format.extension()
	err = eachName(ctx, sets[0], func(name string) error {
		if output != nil {
			if set := index.owner(name, (*Set).owns); set != nil {
				return output(set, name)
			}
		}
		if strings.HasSuffix(name, extension) {
			foreign = foreign.Plus(backend.SumOf(name))
		}
		if marker == nil || !IsMarker(name) || slices.Contains(ignored, name) {
			return nil
		}
		return index.visitMarker(name, marker)
	})
	return foreign, err
}

// A setIndex finds the sets of one directory by the names of their files and markers.
type setIndex struct {
	sets     []*Set
	byPrefix map[string][]*Set
}

// owner returns the first set that accepts a name, among those with a prefix that fits.
func (x *setIndex) owner(name string, accepts func(*Set, string) bool) *Set {
	if x.byPrefix == nil { // most directories are empty
		x.byPrefix = make(map[string][]*Set, 2*len(x.sets))
		for _, set := range x.sets {
			for _, prefix := range [...]string{set.Prefix, markerStem(set.family())} {
				x.byPrefix[prefix] = append(x.byPrefix[prefix], set)
			}
		}
	}
	// A prefix may hold dots itself, so each dot may be the one that ends it.
	for prefix := filepath.Base(name); prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '.'))] {
		for _, set := range x.byPrefix[prefix] {
			if accepts(set, name) {
				return set
			}
		}
	}
	return nil
}

// visitMarker calls visit for each set that a marker stands for.
func (x *setIndex) visitMarker(name string, visit func(*Set, foundMarker)) error {
	live, others, err := inspectMarker(filepath.Join(x.sets[0].Path(), name))
	if set := x.owner(name, (*Set).sharesMarker); set != nil {
		visit(set, foundMarker{name, live, false})
		return err
	}
	for _, other := range others {
		if set := x.owner(other, (*Set).sharesMarker); set != nil {
			visit(set, foundMarker{name, live, true})
		}
	}
	return nil
}

// eachName visits what a set's directory holds, with what its subdirectories hold if it has such.
func eachName(ctx context.Context, set *Set, visit func(name string) error) error {
	root := set.Path()
	return eachEntry(ctx, root, func(name string) error {
		if !set.Subdirs || len(name) != subdirLength-1 {
			return visit(name)
		}
		if info, err := os.Lstat(filepath.Join(root, name)); err != nil || !info.IsDir() {
			return visit(name)
		}
		return eachEntry(ctx, filepath.Join(root, name), func(inner string) error {
			return visit(name + string(filepath.Separator) + inner)
		})
	})
}

// eachEntry reads a directory a part at a time. A missing one is empty.
func eachEntry(ctx context.Context, path string, visit func(name string) error) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory; name one with -o, or write a single file with -w", path)
	}
	dir, err := os.Open(path)
	if err != nil {
		return fsys.Explain("read the output directory", path, err)
	}
	defer dir.Close()
	for ctx.Err() == nil {
		entries, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fsys.Explain("read the output directory", path, err)
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
