package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/internal/archive"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/pcapio"
)

// Standard is the path that stands for standard input or output.
const Standard = "-"

// Input says what to read.
type Input struct {
	// Paths are captures, directories, or "-".
	Paths            []string
	Recursive, Merge bool
	Read             pcapio.ReadOptions
}

// An input is one file or stream to read.
type input struct {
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
	for _, argument := range expandWildcards(r.Input.Paths) {
		info, _ := statInput(argument)
		if argument == Standard || info == nil || !info.IsDir() {
			inputs = append(inputs, &input{path: argument, argument: argument, info: info})
		} else if inputs, err = r.walk(ctx, inputs, argument, argument); err != nil {
			return nil, err
		}
	}
	if inputs = r.keepCaptures(ctx, r.dropOutputs(inputs)); ctx.Err() != nil || len(inputs) > 0 {
		return inputs, ctx.Err()
	}
	remedy := "check the path"
	if !r.Input.Recursive {
		remedy = "use -recursive to look in subdirectories too"
	}
	return nil, fmt.Errorf("there is no capture in %s; %s", strings.Join(r.Input.Paths, " or "), remedy)
}

func statInput(path string) (fs.FileInfo, error) {
	if path == Standard {
		return os.Stdin.Stat()
	}
	return os.Stat(path)
}

// walk follows links to files but not to directories, which could form a loop.
func (r *runner) walk(ctx context.Context, inputs []*input, argument, dir string) ([]*input, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.observer.Done(Outcome{Input: dir, Err: fsys.Explain("read the directory", dir, err)})
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case entry.IsDir() && r.Input.Recursive:
			if inputs, err = r.walk(ctx, inputs, argument, path); err != nil {
				return nil, err
			}
		case entry.IsDir() || files.IsMarker(entry.Name()):
		case err == nil && !info.Mode().IsRegular():
			r.observer.Skipped(path + " is not a regular file")
		default:
			inputs = append(inputs, &input{path: path, argument: argument, info: info})
		}
	}
	return inputs, nil
}

// dropOutputs leaves out what earlier runs wrote into a directory that is also
// read. An output is known by its name: it begins with that of another input,
// or it lies where this job writes.
func (r *runner) dropOutputs(inputs []*input) (kept []*input) {
	names := map[string]bool{}
	for _, in := range inputs {
		names[filepath.Base(in.path)] = true
	}
	for _, in := range inputs {
		prefix, named := files.PrefixOf(filepath.Base(in.path))
		if in.inDirectory() && named && (names[prefix] || r.writesBeside(in, prefix)) {
			r.observer.Skipped(in.path + " is the output of an earlier run")
		} else {
			kept = append(kept, in)
		}
	}
	return kept
}

// writesBeside reports whether a file with an output's name lies among this job's outputs.
func (r *runner) writesBeside(in *input, prefix string) bool {
	o := &r.Output
	if o.Kind != ToDirectory {
		return false
	}
	dir, argument := resolved(filepath.Dir(in.path)), resolved(in.argument)
	below := func(out string) bool { return within(out, dir) && !within(out, argument) }
	if o.Path == "" {
		usual := usualDirectory(in.argument)
		return below(resolved(usual)) || below(resolved(usual+spareSuffix))
	}
	out := resolved(o.Path)
	ours := prefix == o.Prefix || r.Input.Merge && prefix == baseName(in.argument)
	return below(out) || ours && (dir == out || o.Subdirs && filepath.Dir(dir) == out || o.KeepDirs && within(out, dir))
}

// keepCaptures looks into each file, to skip what a directory holds besides
// captures and to learn the default group of archives.
func (r *runner) keepCaptures(ctx context.Context, inputs []*input) (kept []*input) {
	if len(inputs) == 1 && !inputs[0].inDirectory() {
		return inputs // it is about to be opened anyway
	}
	for _, in := range inputs {
		if in.info != nil && !in.live() && in.path != Standard && ctx.Err() == nil {
			capture, err := open(ctx, in.path, archive.Query{Read: pcapio.ReadOptions{NoMmap: true}})
			if _, foreign := errors.AsType[*pcapio.NotCaptureError](err); foreign && in.inDirectory() {
				r.observer.Skipped(err.Error())
				continue
			}
			if err == nil {
				in.group = capture.Group
				_ = capture.Close() // nothing was read
			}
		}
		kept = append(kept, in)
	}
	return kept
}

func open(ctx context.Context, path string, query archive.Query) (*archive.Capture, error) {
	in, err := pcapio.OpenInput(path)
	if err != nil {
		return nil, err
	}
	return archive.Open(ctx, in, query)
}
