package split

import (
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// A Step drops or changes the Entries of a batch. It sees the batches in
// capture order, one at a time. Packets left without an entry count as filtered.
// A step runs on several cores if it is Independent or a ShardedStep.
type Step interface {
	Apply(batch *session.Batch)
}

// Independent is a step that may be given any batches at once, in any order.
type Independent struct{ Step }

// A ShardedStep keeps its state in shards, each of which gets a goroutine. Its
// Apply is the same as Partition, then ApplyShard for each shard, then Gather.
type ShardedStep interface {
	Step
	Shards() int
	// Partition may be given any batches at once, in any order.
	Partition(batch *session.Batch)
	// ApplyShard gets the batches in order, and shares each with the other shards.
	ApplyShard(shard int, batch *session.Batch) error
	// Gather gets the batches in order, and has each to itself.
	Gather(batch *session.Batch)
}

// A FinishingStep is told after the last batch, before any sink finishes.
type FinishingStep interface {
	Step
	Finish() error
}

// An EveryPacketStep may read the Layers of packets that are not selected.
type EveryPacketStep interface {
	Step
	// NeedsEveryPacket reports whether it does, so that all packets must be dissected.
	NeedsEveryPacket() bool
}

func needsEveryPacket(step Step) bool {
	asked, ok := step.(EveryPacketStep)
	return ok && asked.NeedsEveryPacket()
}

// A RecordStep may have no use for Layers.
type RecordStep interface {
	Step
	// IgnoresHeaders reports whether that is so. Packets then need not be dissected for it.
	IgnoresHeaders() bool
}

func needsHeaders(step Step) bool {
	if independent, ok := step.(Independent); ok {
		step = independent.Step
	}
	asked, ok := step.(RecordStep)
	return !ok || !asked.IgnoresHeaders()
}

// firstIfSharded returns the first step if it is a ShardedStep, or else nil.
func firstIfSharded(steps []Step) (first ShardedStep) {
	if len(steps) > 0 {
		first, _ = steps[0].(ShardedStep)
	}
	return first
}

// StepFunc is a function as a Step.
type StepFunc func(*session.Batch)

// Apply calls f.
func (f StepFunc) Apply(batch *session.Batch) { f(batch) }

// Regroup returns a step that replaces the entries with those of another group. If that
// group needs to know client from server, sessions must be an earlier step, keyed by session.
func Regroup(g *group.Group, sessions *session.Tracker) Step {
	assign, ordered := g.AssignerOn(sessions)
	if ordered {
		return StepFunc(assign)
	}
	return Independent{StepFunc(assign)}
}
