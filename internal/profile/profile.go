// Package profile names the stage that a goroutine is in, so that a CPU profile can tell
// the work that spreads over cores from the work that cannot. It leaves importing
// runtime/pprof to whoever profiles, so a run that is not profiled pays one load for each batch.
package profile

import "sync/atomic"

// A Stage names work that one goroutine at a time does, or is Spread. A new
// goroutine is in the stage of the one that started it.
type Stage string

// The stages that several packages know.
const (
	// Spread is all work of which each core can take a part.
	Spread Stage = "spread"
	// Outside is the work before and after the pipeline.
	Outside Stage = "start and finish"
)

var labeller atomic.Pointer[func(Stage)]

// LabelWith has label called on each goroutine that enters a stage, until stop is called.
func LabelWith(label func(Stage)) (stop func()) {
	labeller.Store(&label)
	return func() { labeller.Store(nil) }
}

// Active reports whether stages are being labelled.
func Active() bool { return labeller.Load() != nil }

// Enter says that the calling goroutine is in a stage from now on.
func Enter(stage Stage) {
	if label := labeller.Load(); label != nil {
		(*label)(stage)
	}
}
