package job

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/session"
)

// A runner is a job under way.
type runner struct {
	Job
	observer Observer
	// bucketShard is Shard, unless each shard takes whole inputs.
	bucketShard session.JobShard
	manifest    *manifest
	bundle      *bundleFile
	// batches has one for each output directory that several tasks share.
	batches []*files.Tree
	// noted has the directories whose unfinished earlier run has been reported.
	noted *sync.Map
}

func (j *Job) newRunner(observer Observer) *runner {
	r := &runner{Job: *j, observer: observer}
	r.inputFiles = j.InputFiles()
	return r
}

// runTasks opens what the tasks share, runs them, and closes it again.
func (r *runner) runTasks(ctx context.Context, tasks []*task) (err error) {
	if r.manifest, err = r.openManifest(); err != nil {
		return err
	}
	for _, batch := range r.batches {
		if err == nil {
			err = batch.Begin(ctx)
		}
	}
	if err == nil {
		r.bundle, err = r.openBundle()
	}
	if err == nil {
		r.runAll(ctx, tasks)
	}
	err = errors.Join(err, r.closeBundle(tasks))
	err = errors.Join(err, r.manifest.close(slices.ContainsFunc(tasks, func(t *task) bool { return t.kept })))
	return errors.Join(err, r.releaseBatches(tasks, err == nil && ctx.Err() == nil))
}

// releaseBatches also takes back the outcomes of the tasks whose files have gone.
func (r *runner) releaseBatches(tasks []*task, finished bool) (err error) {
	lost := map[*files.Set]bool{}
	for _, batch := range r.batches {
		sets, releaseErr := batch.Release(finished)
		err = errors.Join(err, releaseErr)
		for _, set := range sets {
			lost[set] = true
		}
	}
	for _, t := range tasks {
		if lost[t.set] {
			r.observer.Retract(t.packets, t.files)
		}
	}
	return err
}

func (r *runner) totalBytes(tasks []*task) (total int64) {
	for _, t := range tasks {
		if t.size() < 0 {
			return -1
		}
		total += t.size()
	}
	return int64(r.readings()) * total
}
