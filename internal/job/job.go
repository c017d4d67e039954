// Package job carries out one command line. It checks the settings, finds the inputs,
// makes a task of each (or one of all, if they are merged), and runs the pipeline from
// each task's inputs to its output.
//
// Fill in a Job, call Prepare, and run it once. Its Observer is called from several goroutines.
package job

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A Job is a checked command line.
type Job struct {
	Input     Input
	Selection filter.Selection
	Buckets   Buckets
	Limits    Limits
	Output    Output
	Tuning    Tuning
	// Shard is the part of the job to do; the zero Shard is all of it.
	Shard session.JobShard
	// Sink takes the packets if Output.Kind is ToSink.
	Sink split.Sink

	inputFiles *fsys.Inputs
	// coverage is set by Prepare if the selection goes by time.
	coverage *coverage
}

// InputFiles returns the files that the job is known to read. A caller that reads
// others on its behalf adds them, before anything is written.
func (j *Job) InputFiles() *fsys.Inputs {
	if j.inputFiles == nil {
		j.inputFiles = &fsys.Inputs{}
	}
	return j.inputFiles
}

// An Observer is told what happens as it happens.
type Observer interface {
	// Begin gives the size of all inputs together, or -1 if that is unknown.
	Begin(totalBytes int64)
	// Advance reports more bytes and packets read.
	Advance(bytes int64, packets uint64)
	notice.Listener
	// Skipped tells of a file in a directory that is not split.
	Skipped(why string)
	// Done gives the outcome for one input.
	Done(Outcome)
	// Retract takes back packets and files that outcomes have counted as written,
	// because they were gone, or never got their name, when the job ended.
	Retract(packets, files uint64)
}

// An Outcome is what became of one input, or of inputs that were merged.
type Outcome struct {
	Input, Output string
	Account       split.Account
	// Unmasked counts the packets that a mask or pseudonyms could not reach.
	Unmasked uint64
	Findings open.Findings
	files.Result
	Err error
}

// Run does the job. It returns an error only if it could not begin, and then
// nothing was written; what goes wrong with one input is in its Outcome.
func (j *Job) Run(ctx context.Context, observer Observer) error {
	ctx = notice.With(ctx, observer)
	r := j.newRunner(observer)
	tasks, err := r.makeTasks(ctx)
	if err == nil {
		err = r.runTasks(ctx, tasks)
	}
	for _, t := range tasks {
		err = errors.Join(err, t.discard())
	}
	return err
}
