package job

import (
	"fmt"
	"slices"
	"time"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/group"
)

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

// LooksAtBuckets reports whether buckets matter even if all go to one file.
func (j *Job) LooksAtBuckets() bool {
	l := j.Limits
	return j.needsCensus() || l.FirstPackets > 0 || l.FirstBytes > 0 || j.Shard.Count > 0 || j.Output.Manifest != ""
}

// needsCensus reports whether all buckets must be measured before any is written.
func (j *Job) needsCensus() bool {
	return j.Limits.MinPackets > 0 || j.Limits.MinBytes > 0 || j.Limits.SkipSingle
}
