package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
)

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

// isStream reports whether the input is a stream, which can be read only once.
func (in *input) isStream() bool { return in.info != nil && !in.info.Mode().IsRegular() }

// findInputs lists the inputs in an order that is the same on every machine.
func (r *runner) findInputs(ctx context.Context) ([]*input, error) {
	inputs, names, err := r.candidates(ctx)
	if err != nil {
		return nil, err
	}
	inputs = r.keepCaptures(ctx, inputs)
	if ctx.Err() != nil {
		return inputs, ctx.Err()
	}
	if len(inputs) > 0 {
		r.reportInputs(inputs)
		return inputs, r.shiftEach(inputs)
	}
	remedy := "check the path"
	if !r.Input.Recursive {
		remedy = "use -recursive to look in subdirectories too"
	}
	return nil, fmt.Errorf("there is no capture in %s; %s", strings.Join(names, " or "), remedy)
}

// candidates lists what may be inputs, without looking into any. It also returns the names that the job gives.
func (r *runner) candidates(ctx context.Context) (inputs []*input, names []string, err error) {
	for _, item := range r.items() {
		names = append(names, item.Name())
		if info := item.Info(); !item.HasPath() || info == nil || !info.IsDir() {
			inputs = append(inputs, &input{Input: item, path: item.Name(), argument: item.Name()})
		} else if inputs, err = r.walk(ctx, inputs, item, item.Name()); err != nil {
			return nil, nil, err
		}
	}
	return r.dropOutputs(inputs), names, nil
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

// reportInputs tells whoever writes a receipt of the inputs.
func (r *runner) reportInputs(inputs []*input) {
	for _, in := range inputs {
		in.Tee = r.Input.Tee
		if r.Input.Found != nil && in.HasPath() && in.info != nil && !in.isStream() {
			for _, path := range in.Files() {
				r.Input.Found(path)
			}
		}
	}
}

// shiftEach gives inputs their own shifts. A name must fit one of them, or else a
// typing mistake would shift nothing.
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
