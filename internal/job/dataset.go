package job

import (
	"context"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/fsys"
)

// A Batch is the captures that go into one output, which the caller writes.
type Batch struct {
	Captures []Capture
	// Shared says that each shard reads all captures, and keeps some of their sessions.
	Shared bool
}

// Batch finds the captures of the job's shard. An input that is missing is an
// error, before any is read. The observer hears of their progress as one.
func (j *Job) Batch(ctx context.Context, observer Observer) (b Batch, err error) {
	if b.Captures, err = j.Captures(ctx, continuousProgress{observer}); err != nil {
		return b, err
	}
	r := b.Captures[0].runner
	var inputs []*input
	for _, c := range b.Captures {
		inputs = append(inputs, c.task.inputs...)
	}
	for _, in := range inputs {
		if in.info != nil || !in.HasPath() {
			continue
		}
		if _, err := os.Stat(in.path); err != nil {
			return b, fsys.Explain("open", in.path, err)
		}
	}
	// Each shard gets consecutive inputs, so that the shards' rows, put end to end, are in the order of the whole job.
	shard, count := j.Shard, uint64(len(b.Captures))
	if count < shard.Count {
		r.bucketShard = shard
		b.Shared = true
	} else if shard.Count > 0 {
		b.Captures = b.Captures[count*shard.Index/shard.Count : count*(shard.Index+1)/shard.Count]
	}
	var tasks []*task
	for _, c := range b.Captures {
		tasks = append(tasks, c.task)
	}
	observer.Begin(r.totalBytes(tasks))
	return b, nil
}

// A continuousProgress is an observer whose count does not start again with each capture.
type continuousProgress struct{ Observer }

func (continuousProgress) Begin(int64) {}

// Folders yields the path of each of the capture's inputs, and its folder below
// the directory that was named, with slashes. That is empty if there is none.
func (c Capture) Folders(yield func(path, folder string) bool) {
	for _, in := range c.task.inputs {
		folder, err := filepath.Rel(in.argument, filepath.Dir(in.path))
		if err != nil || folder == "." || !in.inDirectory() {
			folder = ""
		}
		if !yield(in.path, filepath.ToSlash(folder)) {
			return
		}
	}
}
