package job

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/split/filter"
)

// findStore returns a directory as one input if it is a store, and otherwise nil.
func (r *runner) findStore(ctx context.Context, argument *open.Input, dir string) *input {
	snapshot, err := store.Open(ctx, dir)
	if snapshot == nil || err != nil { // the walk through the directory reports the error
		return nil
	}
	for _, file := range snapshot.Others() {
		why := filepath.Join(dir, file) + " is not one of the store's archives"
		r.observer.Skipped(why)
		if store.LooksLikeCapture(file) {
			notice.Note(ctx, why+", so it is not read; name it as an input of its own")
		}
	}
	in := open.Store(dir, snapshot)
	in.Shift = argument.Shift
	return &input{Input: in, path: dir, argument: argument.Name()}
}

// store returns the task's only input, if that is a store.
func (t *task) store() *store.Snapshot {
	if len(t.inputs) > 1 {
		return nil
	}
	return t.inputs[0].Store()
}

// checkStores refuses what cannot be done to the stores among a task's inputs.
func (r *runner) checkStores(t *task) error {
	for _, in := range t.inputs {
		snapshot := in.Store()
		if snapshot == nil {
			continue
		}
		if why := snapshot.Unnumbered(); why != "" && len(r.Selection.IDs)+len(r.Selection.Packets) > 0 {
			return &UsageError{fmt.Errorf("--id and --packet cannot be used with %s: it %s, so its numbers change from one query to the next; "+
				"select by --community-id or by time, or name one of its archives", in.path, why)}
		}
		if why := snapshot.Unnumbered(); why != "" && r.Limits.Where.Needs()&report.NeedsID != 0 {
			return &UsageError{fmt.Errorf("--where cannot test the id in %s: it %s, so its numbers change from one query to the next; test community_id", in.path, why)}
		}
		for _, path := range append(r.ReportPaths(), r.Output.Path) {
			if isOfStore(path, in.path) {
				return &UsageError{fmt.Errorf("%s belongs to the store that is read, so it cannot be an output; choose another name", path)}
			}
		}
	}
	return nil
}

// isOfStore reports whether the store in dir would take a path for one of its own files.
func isOfStore(path, dir string) bool {
	return store.Owns(filepath.Base(path)) && resolved(filepath.Dir(path)) == resolved(dir)
}

// DescribeStore returns nil unless the capture is a store, with nothing selected or
// repaired. If some archive is damaged, there is both an overview and an error.
func (c Capture) DescribeStore(ctx context.Context, selection filter.Selection) (*report.StoreOverview, error) {
	if c.task.store() == nil || c.selects(selection) || c.runner.repairs(c.task) {
		return nil, nil
	}
	coverage, err := c.task.store().Coverage(ctx)
	if ctx.Err() != nil {
		return nil, nil
	}
	return &report.StoreOverview{Name: c.Name(), Coverage: coverage}, err
}

// repairs reports whether the packets of a task with one input are changed as they are read.
func (r *runner) repairs(t *task) bool {
	return r.Input.Repairs != open.Repairs{} || t.inputs[0].Shift != 0
}
