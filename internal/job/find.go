package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/open"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/store"
)

// Standard is the path that stands for standard input or output.
const Standard = open.Standard

// Input says what to read.
type Input struct {
	// Paths are captures, directories, or "-".
	Paths []string
	// Items are read after Paths.
	Items            []*open.Input
	Recursive, Merge bool
	Read             pcapio.ReadOptions

	open.Repairs
	// ShiftOf is added to the times of the inputs that its keys name: by path, by
	// the last element of it, or by the directory that was given.
	ShiftOf map[string]time.Duration

	// Found, if set, is told the path of each regular file that is an input. Tee
	// gives what gets the bytes of each other input.
	Found func(path string)
	Tee   func(name string) io.Writer
}

// An input is one file or stream to read.
type input struct {
	*open.Input
	path string
	// argument is the path on the command line that led to it.
	argument string
	// info is nil if the input cannot be reached; opening it will say why.
	info fs.FileInfo
	// group is an archive's default group.
	group string
}

func (in *input) inDirectory() bool { return in.path != in.argument }

// live reports whether the input is a stream, which can be read only once.
func (in *input) live() bool { return in.info != nil && !in.info.Mode().IsRegular() }

// find lists the inputs in an order that is the same on every machine.
func (r *runner) find(ctx context.Context) (inputs []*input, err error) {
	var names []string
	for _, item := range r.items() {
		names = append(names, item.Name())
		if info := item.Info(); !item.HasPath() || info == nil || !info.IsDir() {
			inputs = append(inputs, &input{Input: item, path: item.Name(), argument: item.Name()})
		} else if inputs, err = r.walk(ctx, inputs, item, item.Name()); err != nil {
			return nil, err
		}
	}
	if inputs = r.keepCaptures(ctx, r.dropOutputs(inputs)); ctx.Err() != nil {
		return inputs, ctx.Err()
	}
	if len(inputs) > 0 {
		r.announce(inputs)
		return inputs, r.shiftEach(inputs)
	}
	remedy := "check the path"
	if !r.Input.Recursive {
		remedy = "use -recursive to look in subdirectories too"
	}
	return nil, fmt.Errorf("there is no capture in %s; %s", strings.Join(names, " or "), remedy)
}

// items returns what the job names, in copies that this run may change.
func (r *runner) items() (items []*open.Input) {
	for _, path := range expandWildcards(r.Input.Paths) {
		items = append(items, open.Path(path))
	}
	for _, item := range r.Input.Items {
		if !item.HasPath() {
			own := *item
			items = append(items, &own)
			continue
		}
		for _, path := range expandWildcards([]string{item.Name()}) {
			own := open.Path(path)
			own.Shift = item.Shift
			items = append(items, own)
		}
	}
	return items
}

func (r *runner) announce(inputs []*input) {
	for _, in := range inputs {
		if in.Tee = r.Input.Tee; r.Input.Found != nil && in.HasPath() && in.info != nil && !in.live() {
			for _, path := range in.Files() {
				r.Input.Found(path)
			}
		}
	}
}

// shiftEach gives inputs their own shifts. A name must fit one of them, or else a
// slip of the pen would shift nothing.
func (r *runner) shiftEach(inputs []*input) error {
	for _, name := range slices.Sorted(maps.Keys(r.Input.ShiftOf)) {
		full := absolute(name)
		named := slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool {
			return in.path != name && (!in.HasPath() || absolute(in.path) != full && absolute(in.argument) != full)
		})
		if len(named) == 0 {
			named = slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return filepath.Base(in.path) != name })
			if len(named) > 1 {
				return &UsageError{Err: fmt.Errorf("--shift: %s could be %s or %s; give its whole path", name, named[0].path, named[1].path)}
			}
		}
		if len(named) == 0 {
			return &UsageError{Err: fmt.Errorf("--shift: %s is not one of the inputs; name it as it is named there", name)}
		}
		for _, in := range named {
			in.Shift += r.Input.ShiftOf[name]
		}
	}
	return nil
}

// walk follows links to files but not to directories, which could form a loop.
func (r *runner) walk(ctx context.Context, inputs []*input, argument *open.Input, dir string) ([]*input, error) {
	// Finding a store lists its directory too, which is slow if that is large.
	list := sync.OnceValues(func() ([]entry, error) { return listSorted(dir) })
	hasStoreFile := func() bool {
		entries, _ := list() // its error is reported below
		return slices.ContainsFunc(entries, func(e entry) bool { return store.IsOwnName(e.name) })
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
		switch found.Shift = argument.Shift; {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case entry.kind.IsDir() && r.Input.Recursive:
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

// dropOutputs leaves out what earlier runs wrote into a directory that is also
// read. An output is known by its name: it begins with that of another input,
// or it lies where this job writes.
func (r *runner) dropOutputs(inputs []*input) []*input {
	names := make(map[string]bool, len(inputs))
	for _, in := range inputs {
		names[filepath.Base(in.path)] = true
	}
	places, kept := map[[2]string]outputPlace{}, inputs[:0]
	for _, in := range inputs {
		if in.inDirectory() && r.isEarlierOutput(in, names, places) {
			r.observer.Skipped(in.path + " is the output of an earlier run")
		} else {
			kept = append(kept, in)
		}
	}
	return kept
}

func (r *runner) isEarlierOutput(in *input, inputNames map[string]bool, places map[[2]string]outputPlace) bool {
	dir, name := filepath.Split(in.path)
	key := [2]string{dir, in.argument}
	place, known := places[key]
	if known && place == (outputPlace{}) && !beginsWithOneOf(name, inputNames) { // which spares parsing it
		return false
	}
	prefix, named := files.PrefixOf(name)
	if !named || inputNames[prefix] {
		return named
	}
	if !known {
		place = r.placeOf(filepath.Dir(in.path), in.argument)
		places[key] = place
	}
	return place.below || place.beside && (prefix == r.Output.Prefix || r.Input.Merge && prefix == baseName(in.argument))
}

// beginsWithOneOf reports whether what comes before some dot of a name is among the names.
func beginsWithOneOf(name string, names map[string]bool) bool {
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name[:dot], '.') {
		if names[name[:dot]] {
			return true
		}
	}
	return false
}

// An outputPlace says how a directory that is read lies to the job's outputs.
type outputPlace struct {
	// below says that it is in the output directory, and the argument is not.
	// Beside says that the job may write files in it.
	below, beside bool
}

func (r *runner) placeOf(dir, argument string) outputPlace {
	o := &r.Output
	if o.Kind != ToDirectory {
		return outputPlace{}
	}
	dir, given := resolved(dir), resolved(argument)
	below := func(out string) bool { return within(out, dir) && !within(out, given) }
	if o.Path == "" {
		usual := usualDirectory(argument)
		return outputPlace{below: below(resolved(usual)) || below(resolved(usual+spareSuffix))}
	}
	out := resolved(o.Path)
	return outputPlace{below(out), dir == out || o.Subdirs && filepath.Dir(dir) == out || o.KeepDirs && within(out, dir)}
}

// keepCaptures looks into each file, to skip what a directory holds besides
// captures and to learn the default group of archives.
func (r *runner) keepCaptures(ctx context.Context, inputs []*input) []*input {
	found := make([]open.Inspection, 1)
	if len(inputs) != 1 || inputs[0].inDirectory() { // an only input is about to be opened anyway
		items := make([]*open.Input, len(inputs))
		for i, in := range inputs {
			items[i] = in.Input
		}
		found = open.Inspect(ctx, items)
	}
	kept := inputs[:0]
	for i, in := range inputs {
		if _, foreign := errors.AsType[*pcapio.NotCaptureError](found[i].Err); foreign && in.inDirectory() {
			r.observer.Skipped(found[i].Err.Error())
			continue
		}
		in.info, in.group = in.Info(), found[i].Group
		kept = append(kept, in)
	}
	return kept
}
