package split

import (
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// A Step drops or changes the Entries of a window. It sees the windows in
// capture order, one at a time. Packets left without an entry count as filtered.
// A step spreads over cores if it is Independent or a ShardedStep.
type Step interface {
	Apply(window *session.Batch)
}

// Independent is a step that may be given any windows at once, in any order.
type Independent struct{ Step }

// A ShardedStep keeps its state in shards, each of which gets a goroutine. Its
// Apply is the same as Partition, then ApplyShard for each shard, then Gather.
type ShardedStep interface {
	Step
	Shards() int
	// Partition may be given any windows at once, in any order.
	Partition(window *session.Batch)
	// ApplyShard gets the windows in order, and shares each with the other shards.
	ApplyShard(shard int, window *session.Batch) error
	// Gather gets the windows in order, and has each to itself.
	Gather(window *session.Batch)
}

// A FinishingStep is told after the last window, before any sink finishes.
type FinishingStep interface {
	Step
	Finish() error
}

// needsEveryPacket reports whether a step reads the Layers of packets that are not selected.
func needsEveryPacket(step Step) bool {
	tracker, ok := step.(*session.Tracker)
	return ok && tracker.NeedsEveryPacket()
}

// StepFunc is a function as a Step.
type StepFunc func(*session.Batch)

// Apply calls f.
func (f StepFunc) Apply(window *session.Batch) { f(window) }

// Regroup returns the step that sorts the selected packets into a group's buckets
// anew. It follows a first grouping that only served the steps between. Sessions
// is a tracker among those, keyed by session, if the group needs roles.
func Regroup(g *group.Group, sessions *session.Tracker) Step {
	assign, ordered := g.AssignerOn(sessions)
	if ordered {
		return StepFunc(assign)
	}
	return Independent{StepFunc(assign)}
}
