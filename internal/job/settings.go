package job

import (
	"fmt"
	"time"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/group"
)

// Buckets says how packets are sorted.
type Buckets struct {
	// Group is empty if the user named none.
	Group   string
	Options group.Options
	Tunnel  dissect.Tunnel
	Idle    time.Duration
	Reuse   bool
	// BothWays puts both directions of a TCP stream in one file.
	BothWays bool
}

func (b *Buckets) cuts() bool { return b.Idle > 0 || b.Reuse }

func (b *Buckets) goesByName() bool {
	if b.Group == "" {
		return false
	}
	g, err := group.Parse(b.Group, b.Options)
	return err == nil && g.NeedsNames()
}

// Suit fails if an option has no meaning for a group.
func (b *Buckets) Suit(g *group.Group) error {
	switch {
	case b.Reuse && !g.Has(group.Conversation):
		return fmt.Errorf("--reuse cannot be used with -s %s: it needs -s session or flow", g.Name())
	case b.Idle > 0 && g.Has(group.Slices|group.Scattered):
		return fmt.Errorf("--idle cannot be used with -s %s: its buckets are not conversations", g.Name())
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
	// WholeSessions widens the selection to every packet of the sessions that it touches.
	WholeSessions bool
	Wanted        Wanted
	// HeadersOnly cuts each packet after its last known header.
	HeadersOnly bool
	// Key, unless nil, replaces addresses by pseudonyms.
	Key *dissect.PseudonymKey
	// Redactor is set with Key, for the text that file names and reports take from the user.
	Redactor *dissect.Redactor
	// Columns chooses those of a manifest, as report.NewLayout reads it.
	Columns string
}

// LooksAtBuckets reports whether buckets matter even if all go to one file.
func (j *Job) LooksAtBuckets() bool {
	l := j.Limits
	return l.measuresBuckets() || l.FirstPackets > 0 || l.FirstBytes > 0 || j.Shard.Count > 0 || j.Output.Manifest != ""
}

// measuresBuckets reports whether all buckets must be measured before any is written.
func (l *Limits) measuresBuckets() bool { return l.MinPackets > 0 || l.MinBytes > 0 || l.SkipSingle }

// choosesSessions reports whether an earlier reading decides which sessions are selected.
func (j *Job) choosesSessions() bool { return j.Limits.WholeSessions || !j.Limits.Wanted.IsEmpty() }

// readings returns how often a task reads its inputs.
func (j *Job) readings() int {
	count := 1
	for _, earlier := range []bool{!j.Limits.Wanted.IsEmpty(), j.Limits.WholeSessions, j.Buckets.goesByName(), j.Limits.measuresBuckets()} {
		if earlier {
			count++
		}
	}
	return count
}

// rereads reports whether a task reads its inputs more than once.
func (j *Job) rereads() bool { return j.readings() > 1 }
