package job

import (
	"context"
	"errors"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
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
	inputs, err := r.find(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.namedOutputs(), func(o namedOutput) bool { return o.path != "" }) { // a list has none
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

// open opens a capture that is not merged, without interpreting it.
func (c Capture) open() (*pcapio.Input, error) { return c.task.inputs[0].Raw() }

// begin announces that the capture is about to be read, and returns what reports its progress.
func (c Capture) begin() func(split.Account) {
	c.runner.observer.Begin(c.task.size())
	return c.runner.progress()
}

// withIndex calls use with the capture's index, if it has one that can be used.
func (c Capture) withIndex(ctx context.Context, use func(*archive.Index)) {
	if len(c.task.inputs) > 1 {
		return
	}
	ix, err := open.Index(ctx, c.task.inputs[0].Input, c.runner.openOptions())
	c.doWithout(err)
	if ix == nil {
		return
	}
	defer ix.Close()
	use(ix.Index)
}

// doWithout tells of a fault in an index, if there is one.
func (c Capture) doWithout(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		c.runner.observer.Note(err.Error() + "; reading the packets instead")
	}
}
