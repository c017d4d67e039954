package job

import (
	"context"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
)

// read begins a pass over a task's inputs, for the packets of a selection.
func (r *runner) read(ctx context.Context, t *task, selection filter.Selection) (*open.Capture, error) {
	o := r.openOptions()
	o.Selection, o.Numbered = selection, t.group == nil || t.group.Has(group.CountsPackets)
	inputs := make([]*open.Input, len(t.inputs))
	for i, in := range t.inputs {
		inputs[i] = in.Input
	}
	return open.Read(ctx, inputs, o)
}

func (r *runner) openOptions() open.Options {
	o := open.Options{
		Repairs: r.Input.Repairs, Read: r.Input.Read, Tunnel: r.Buckets.Tunnel,
		IndexDir: r.Output.IndexDir, Threads: r.Tuning.Threads, MemoryBytes: open.DefaultMemory,
	}
	if r.Output.Kind == ToFile { // it needs next to no buffers
		o.MemoryBytes *= 3
	}
	return o
}
