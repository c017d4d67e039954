package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/units"
)

// findings is what Survey learned about a set.
type findings struct {
	surveyed bool
	// count is how many earlier outputs there are. If listed is set, names has them all.
	count  uint64
	names  []string
	listed bool
	// markers are those of unfinished runs on the same files.
	markers []string
}

// maxListed bounds the names of earlier outputs that a survey remembers. A set
// whose names were not kept reads its directory again to delete them.
const maxListed = 1 << 17

// Survey checks that the sets can be written without harm to earlier outputs,
// to a run under way or to the inputs. It reads each directory once, and
// changes nothing.
func Survey(ctx context.Context, sets []*Set, inputs []fs.FileInfo) error {
	byPath := map[string][]*Set{}
	for _, set := range sets {
		if !fsys.NameFits(set.Path(), set.longestName()) {
			return fmt.Errorf("the names of the files for %s could be too long for the file system; choose a shorter start for them with --prefix", set.Prefix)
		}
		set.found = findings{surveyed: true, listed: len(sets) > 1}
		byPath[set.Path()] = append(byPath[set.Path()], set)
	}
	s := survey{inputs: map[int64][]fs.FileInfo{}, room: maxListed}
	for _, input := range inputs {
		s.inputs[input.Size()] = append(s.inputs[input.Size()], input)
	}
	for _, set := range sets {
		if neighbours := byPath[set.Path()]; neighbours[0] == set {
			if err := scan(ctx, neighbours, s.visit); err != nil {
				return err
			}
		}
		if err := set.judge(ctx); err != nil {
			return err
		}
	}
	return nil
}

type survey struct {
	// inputs is by size, to spare comparing every output with every input.
	inputs map[int64][]fs.FileInfo
	room   int
}

func (s *survey) visit(set *Set, name string) error {
	found := &set.found
	if IsMarker(name) {
		found.markers = append(found.markers, name)
		return nil
	}
	found.count++
	if found.listed = found.listed && s.room > 0; found.listed || len(found.names) == 0 {
		found.names = append(found.names, name)
		s.room--
	}
	if set.Earlier == Refuse {
		return nil
	}
	path := filepath.Join(set.Path(), name)
	info, err := os.Lstat(path)
	if err != nil {
		return nil //nolint:nilerr // it is gone, or deleting it will give the better message
	}
	for _, input := range s.inputs[info.Size()] {
		if os.SameFile(info, input) {
			return fmt.Errorf("%s is an input and has the name of an output; choose another directory with -o", path)
		}
	}
	return nil
}

// judge decides whether a set may be written, given what was found.
func (s *Set) judge(ctx context.Context) error {
	for _, marker := range s.found.markers {
		if markerIsLive(filepath.Join(s.Path(), marker)) {
			return busyError(s.Path(), s.Prefix)
		}
	}
	switch {
	case s.found.count == 0 || s.Earlier == Delete:
		return nil
	case s.Earlier == Append:
		return s.eachEarlier(ctx, func(name string) error {
			return checkAppendable(ctx, filepath.Join(s.Path(), name), s.Format, os.Lstat)
		})
	}
	unfinished := ""
	if s.Unfinished() {
		unfinished = ", left by a run that did not finish (its incomplete marker stands)"
	}
	return fmt.Errorf("%s already holds outputs of %s, such as %s (%s in all)%s; use -d to replace them or --append to add to them",
		s.Path(), s.Prefix, s.found.names[0], units.FormatCount(s.found.count), unfinished)
}

// Unfinished reports whether Survey found the marker of a run that did not finish.
func (s *Set) Unfinished() bool { return len(s.found.markers) > 0 }

func (s *Set) eachEarlier(ctx context.Context, visit func(name string) error) error {
	if !s.found.listed {
		return scan(ctx, []*Set{s}, func(_ *Set, name string) error {
			if IsMarker(name) {
				return nil
			}
			return visit(name)
		})
	}
	for _, name := range s.found.names {
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}

// scan visits the outputs and markers of sets that share a directory.
func scan(ctx context.Context, sets []*Set, visit func(*Set, string) error) error {
	byPrefix := map[string][]*Set{}
	for _, set := range sets {
		for _, prefix := range []string{set.Prefix, markerStem(set.family())} {
			byPrefix[prefix] = append(byPrefix[prefix], set)
		}
	}
	offer := func(name string) error {
		// A prefix may hold dots itself, so each dot may be the one that ends it.
		for prefix := filepath.Base(name); prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '.'))] {
			for _, set := range byPrefix[prefix] {
				if set.owns(name) || set.sharesMarker(name) {
					return visit(set, name)
				}
			}
		}
		return nil
	}
	root := sets[0].Path()
	return eachEntry(ctx, root, func(entry fs.DirEntry) error {
		if name := entry.Name(); !sets[0].Subdirs || !entry.IsDir() || len(name) != subdirLength-1 {
			return offer(name)
		}
		return eachEntry(ctx, filepath.Join(root, entry.Name()), func(inner fs.DirEntry) error {
			return offer(filepath.Join(entry.Name(), inner.Name()))
		})
	})
}

// eachEntry reads a directory a part at a time. A missing one is empty.
func eachEntry(ctx context.Context, path string, visit func(fs.DirEntry) error) error {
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
		entries, err := dir.ReadDir(1024)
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
