package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/files/internal/backend"
)

// findings is what Preflight learned about a set.
type findings struct {
	checked bool
	// count is how many earlier outputs there are. If listed is set, names has them all.
	count  uint64
	names  []string
	listed bool
	// markers are those of unfinished runs on the same files, and busy is set if one of them is alive.
	markers          []string
	unfinished, busy bool
	// foreign sums up the directory's other files that have the set's extension.
	foreign backend.NameSum
}

// maxListed bounds the names of earlier outputs that Preflight remembers. A set
// whose names were not kept reads its directory again to delete them.
const maxListed = 1 << 17

// Preflight checks that the sets can be written without harm to earlier outputs, to a run
// under way or to the inputs. It reads each directory once, and changes nothing.
func Preflight(ctx context.Context, sets []*Set, inputs *fsys.Inputs) error {
	byPath := map[string][]*Set{}
	fitting := map[string]int{} // the length of the longest ASCII name that is known to fit
	var name []byte
	for _, set := range sets {
		path := set.Path()
		name = set.appendLongestName(name[:0])
		if len(name) > fitting[path] && !fsys.NameFits(path, string(name)) {
			return longNamesError(set)
		}
		set.found = findings{checked: true, listed: len(sets) > 1}
		byPath[path] = append(byPath[path], set)
		if len(name) > fitting[path] && utf8.RuneCount(name) == len(name) {
			fitting[path] = len(name)
		}
	}
	p := preflight{inputs: sync.OnceValue(func() map[int64][]fs.FileInfo { return bySize(inputs.Files()) }), room: maxListed}
	for _, set := range sets {
		if sameDir := byPath[set.Path()]; sameDir[0] == set {
			foreign, err := scan(ctx, sameDir, p.visit, noteMarker)
			if err != nil {
				return err
			}
			for _, other := range sameDir {
				other.found.foreign = foreign
			}
		}
		if err := set.checkFindings(ctx); err != nil {
			return err
		}
	}
	return nil
}

func longNamesError(set *Set) error {
	return fmt.Errorf("the names of the files for %s could be too long for the file system; choose a shorter start for them with --prefix", set.Prefix)
}

// CheckNames is for a set whose files will be unpacked somewhere else. It fails
// if common file systems could not hold them.
func (s *Set) CheckNames() error {
	const maxName = 255
	if len(s.appendLongestName(nil)) > maxName {
		return longNamesError(s)
	}
	return nil
}

// A preflight is the state of one call of Preflight.
type preflight struct {
	// inputs is by size, to spare comparing every output with every input.
	inputs func() map[int64][]fs.FileInfo
	// room is how many more names may be remembered.
	room int
}

func bySize(files []fs.FileInfo) map[int64][]fs.FileInfo {
	sized := map[int64][]fs.FileInfo{}
	for _, file := range files {
		sized[file.Size()] = append(sized[file.Size()], file)
	}
	return sized
}

// visit records an earlier output, and fails if it could not be replaced or appended to.
func (p *preflight) visit(set *Set, name string) error {
	found := &set.found
	found.count++
	found.listed = found.listed && p.room > 0
	if found.listed || len(found.names) == 0 {
		found.names = append(found.names, name)
		p.room--
	}
	if set.Earlier == Refuse {
		return nil
	}
	path := filepath.Join(set.Path(), name)
	info, err := os.Lstat(path)
	if err != nil {
		return nil //nolint:nilerr // it is gone, or deleting it will give the better message
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a directory and has the name of an output; move it away, or choose another directory with -o", path)
	}
	if set.Earlier == Delete {
		set.Readers = set.Readers.And(fsys.ReadersOf(path, info))
	}
	for _, input := range p.inputs()[info.Size()] {
		if fsys.SameFile(info, input) {
			return fmt.Errorf("%s is an input and has the name of an output; choose another directory with -o", path)
		}
	}
	return nil
}

func noteMarker(set *Set, m foundMarker) {
	set.found.unfinished = true
	set.found.busy = set.found.busy || m.live
	if !m.shared {
		set.found.markers = append(set.found.markers, m.name)
	}
}

// checkFindings decides whether a set may be written, given what Preflight found.
func (s *Set) checkFindings(ctx context.Context) error {
	switch {
	case s.found.busy:
		return busyError(s.Path(), s.Prefix)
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
	return fmt.Errorf("%s already holds outputs of %s, such as %s (%s in all)%s; "+
		"choose another -o or --prefix to keep them, since they may be from another capture of that name; use -d to replace them or --append to add to them",
		s.Path(), s.Prefix, s.found.names[0], units.FormatCount(s.found.count), unfinished)
}

// Unfinished reports whether Preflight found the marker of a run that did not finish.
func (s *Set) Unfinished() bool { return s.found.unfinished }

func (s *Set) eachEarlier(ctx context.Context, visit func(name string) error) error {
	if !s.found.listed {
		_, err := scan(ctx, []*Set{s}, func(_ *Set, name string) error { return visit(name) }, nil)
		return err
	}
	for _, name := range s.found.names {
		if err := visit(name); err != nil {
			return err
		}
	}
	return nil
}
