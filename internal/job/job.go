// Package job carries out one command line: it finds the inputs, decides where
// each one's packets go, and runs the pipeline on them.
//
// It knows nothing of flags or wording beyond its errors. A Job is not changed by
// running it. Its Observer is called from several goroutines.
package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/npy"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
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
	Shard bucket.Shard
}

// Input says what to read.
type Input struct {
	// Paths are captures, directories, or "-".
	Paths            []string
	Recursive, Merge bool
	Read             pcapio.ReadOptions
}

// Buckets says how packets are sorted.
type Buckets struct {
	// Group is empty if the user named none.
	Group   string
	Options group.Options
	Tunnel  dissect.Tunnel
	Idle    time.Duration
	Reuse   bool
}

// Suit fails if an option has no meaning for the group of this name.
func (b *Buckets) Suit(groupName string) error {
	switch {
	case b.Reuse && groupName != "session" && groupName != "flow":
		return fmt.Errorf("--reuse cannot be used with -s %s: it needs -s session or flow", groupName)
	case b.Idle > 0 && slices.Contains([]string{"seconds", "packets", "bytes", "shards"}, groupName):
		return fmt.Errorf("--idle cannot be used with -s %s: its buckets are not conversations", groupName)
	}
	return nil
}

// Limits drop or edit what was selected. A zero field sets no limit.
type Limits struct {
	MinPackets, MinBytes     uint64
	FirstPackets, FirstBytes uint64
	SnapLength               uint64
	Mask                     dissect.Fields
	// SkipSingle writes nothing if there is only one bucket.
	SkipSingle bool
}

// Kind is the kind of place that packets go to.
type Kind uint8

// The kinds.
const (
	ToDirectory Kind = iota
	ToArrays
	ToFile
	ToArchive
	ToPipe
)

// Output says what to write.
type Output struct {
	Kind Kind
	// Path is the directory, file or archive. A directory has a default.
	Path              string
	Prefix            string
	KeepDirs, Subdirs bool
	Earlier           files.Earlier
	Format            files.Format
	Layer             npy.Layer
	// RawArchive stores an archive without compression.
	RawArchive, NoSecondaryIndex bool
	Manifest                     string
	// Reports are other files that the caller will write, which no input may be.
	Reports []string
}

func (o *Output) isOneFile() bool { return o.Kind == ToFile || o.Kind == ToArchive }

// Tuning never changes the output.
type Tuning struct {
	Threads, OpenFiles int
	Serial             bool
	Flush              time.Duration
}

// LooksAtBuckets reports whether buckets matter even if all go to one file.
func (j *Job) LooksAtBuckets() bool {
	l := j.Limits
	return j.needsCensus() || l.FirstPackets > 0 || l.FirstBytes > 0 || j.Shard.Count > 0 || j.Output.Manifest != ""
}

// needsCensus reports whether all buckets must be measured before any is written.
func (j *Job) needsCensus() bool {
	return j.Limits.MinPackets > 0 || j.Limits.MinBytes > 0 || j.Limits.SkipSingle
}

// An Observer is told what happens as it happens.
type Observer interface {
	// Begin gives the size of all inputs together, or -1 if that is unknown.
	Begin(totalBytes int64)
	// Advance reports more bytes and packets read.
	Advance(bytes int64, packets uint64)
	// Note tells of something that is not a fault.
	Note(message string)
	// Skipped tells of a file in a directory that is not split.
	Skipped(why string)
	// Done gives the outcome for one input.
	Done(Outcome)
}

// An Outcome is what became of one input, or of inputs that were merged.
type Outcome struct {
	Input, Output string
	Account       pipeline.Account
	files.Result
	Err error
}

// Run does the job. It returns an error only if it could not begin, and then
// nothing was written; what goes wrong with one input is in its Outcome.
func (j *Job) Run(ctx context.Context, observer Observer) error {
	r := &runner{Job: *j, observer: observer}
	tasks, err := r.plan(ctx)
	if err == nil {
		err = r.runClaimed(ctx, tasks)
	}
	for _, t := range tasks {
		err = errors.Join(err, t.discard())
	}
	return err
}
