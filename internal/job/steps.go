package job

import (
	"math"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/step"
)

// options sets up the pipeline for one pass.
func (p *pass) options(source *source, steps []pipeline.Step) pipeline.Options {
	o := pipeline.Options{
		Group: p.task.group, Selection: source.selection, Tunnel: p.Buckets.Tunnel, Steps: steps,
		Threads: p.resources.Threads, Serial: p.Tuning.Serial, Progress: p.progress(),
	}
	if p.task.size() < 0 && len(p.spools) == 0 {
		o.FlushEvery = p.Tuning.Flush
	}
	return o
}

// progress returns what tells the observer how one run of the pipeline advances.
func (r *runner) progress() func(pipeline.Account) {
	var before pipeline.Account
	return func(now pipeline.Account) {
		r.observer.Advance(now.Bytes-before.Bytes, now.Read-before.Read)
		before = now
	}
}

// sessionSteps are those that decide what the buckets are.
func (p *pass) sessionSteps() (steps []pipeline.Step) {
	if p.Output.Format.Type == files.Stream {
		steps = append(steps, step.TCPOnly{})
	}
	if p.Buckets.Idle > 0 || p.Buckets.Reuse {
		steps = append(steps, &step.Sessions{Idle: p.Buckets.Idle, Reuse: p.Buckets.Reuse})
	}
	return steps
}

// steps are those of the pass that writes.
func (p *pass) steps() []pipeline.Step {
	steps := p.sessionSteps()
	if p.census != nil {
		steps = append(steps, p.census)
	}
	if p.bucketShard.Count > 0 {
		steps = append(steps, p.bucketShard)
	}
	edit := &step.Edit{SnapLength: int(min(p.Limits.SnapLength, math.MaxInt32)), Mask: p.Limits.Mask}
	first := &step.First{Packets: p.Limits.FirstPackets, Bytes: p.Limits.FirstBytes}
	// Outputs that are plain bytes cut them themselves, at the exact length.
	if p.Output.Kind == ToArrays {
		edit.SnapLength, first.Bytes = 0, 0
	} else if p.Output.Format.MostBytes > 0 {
		first.Bytes = 0
	}
	if edit.SnapLength > 0 || edit.Mask != 0 {
		steps = append(steps, edit)
	}
	if first.Packets > 0 || first.Bytes > 0 {
		steps = append(steps, first)
	}
	return steps
}
