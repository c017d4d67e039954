package split

import "github.com/capsplit/capsplit/split/session"

// A Sink receives the packets of a split. Each sink of a run sees every batch,
// in capture order. Its methods are called one at a time, but concurrently with
// those of other sinks. After a sink has failed, none of its methods is called again.
type Sink interface {
	// Write takes the batch's Entries. The batch is shared and read-only, and
	// is valid only until Write returns.
	Write(batch *session.Batch) error
	// Flush makes what was written visible to others. It is called on a timer
	// when Options.FlushEvery is set, whether or not packets have come.
	Flush() error
	// Finish is called after the last batch, also when the input was damaged
	// or the run was cancelled, but not after another sink has failed.
	Finish() error
}

// A TrackedSink keeps state for each bucket, and can index it by the rows of the run's tracker.
type TrackedSink interface {
	Sink
	// UseTracker is called before the first batch, if Options.Buckets is set.
	UseTracker(*session.Tracker)
}

// A WaitingSink holds data back in case something earlier is still to come.
type WaitingSink interface {
	Sink
	// EndWaits is called before a Flush if a live source has paused. It
	// returns how many waits it gave up.
	EndWaits() (uint64, error)
}
