package job

import (
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/split/files"
)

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
		return outputPlace{below: below(resolved(usual)) || below(resolved(usual+fallbackSuffix))}
	}
	out := resolved(o.Path)
	return outputPlace{below(out), dir == out || o.Subdirs && filepath.Dir(dir) == out || o.KeepDirs && within(out, dir)}
}
