package pipeline

import "github.com/capsplit/capsplit/internal/bucket"

// A Sink receives the packets of a split. Each sink of a run sees every window,
// in capture order. Its methods are called one at a time, but concurrently with
// those of other sinks. After a sink has failed,
// none of its methods is called again.
type Sink interface {
	// Write takes the window's Entries. The window is shared and read-only, and
	// is valid only until Write returns.
	Write(window *bucket.Window) error
	// Flush makes what was written visible to others. It is called on a timer
	// when Options.FlushEvery is set, whether or not packets have come.
	Flush() error
	// Finish is called after the last window, also when the input was damaged
	// or the run was cancelled, but not after another sink has failed.
	Finish() error
}
