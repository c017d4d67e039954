package job

import (
	"context"
	"slices"

	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
)

// A Capture is one input, or several that are read as one.
type Capture struct {
	runner *runner
	task   *task
}

// Captures finds the job's inputs as a split would. The observer hears of
// progress and notes, and through Done only of directories that cannot be read.
func (j *Job) Captures(ctx context.Context, observer Observer) ([]Capture, error) {
	r := j.newRunner(observer)
	r.Selection = filter.Selection{} // sessions are numbered in the whole capture
	inputs, err := r.findInputs(ctx)
	if err != nil {
		return nil, err
	}
	hasPath := func(o namedOutput) bool { return o.path != "" }
	if slices.ContainsFunc(r.namedOutputs(), hasPath) { // list and info write no file
		if err := r.protect(inputs); err != nil {
			return nil, err
		}
	}
	if j.Input.Merge {
		return []Capture{{r, &task{inputs: inputs}}}, nil
	}
	var captures []Capture
	for i := range inputs {
		captures = append(captures, Capture{r, &task{inputs: inputs[i : i+1]}})
	}
	return captures, nil
}

// Name returns the capture as messages spell it.
func (c Capture) Name() string { return c.task.name() }

// newPass prepares a reading of the capture with a selection, and with the job's group or else by session.
func (c Capture) newPass(selection filter.Selection) (_ *pass, err error) {
	r, t := *c.runner, *c.task
	r.Selection = selection
	t.group = group.Sessions()
	if r.Buckets.Group != "" {
		if t.group, err = group.Parse(r.Buckets.Group, r.Buckets.Options); err != nil {
			return nil, err
		}
	}
	return r.newPass(&t, files.Resources{Threads: r.Tuning.Threads})
}

// beginProgress tells the observer how much a pass over a Capture may have to read.
func (p *pass) beginProgress() { p.observer.Begin(p.totalBytes([]*task{p.task})) }
