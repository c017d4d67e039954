package split

import (
	"context"
	"runtime"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// Options describe a run. The zero value sorts every packet into group.Sessions.
type Options struct {
	Group     *group.Group
	Selection filter.Selection
	Tunnel    dissect.Tunnel
	// Innermost gives the group and the steps the Layers of Tunnel.Innermost. The
	// selection's IDs and Sessions are still those at the depth Tunnel.
	Innermost bool
	// Steps are applied in turn to each batch, after grouping.
	Steps []Step
	// Edited says that some step changes the bytes of packets.
	Edited bool
	// Buckets is the tracker among the Steps whose marks fit the entries that the
	// sinks get. Each sink that is a TrackedSink is told of it.
	Buckets *session.Tracker
	// Redissection, if set, dissects the packets again for the sinks.
	Redissection *Redissection

	// Threads is how many batches are dissected at once; 0 means one for each core.
	Threads int
	// Serial runs all stages on one goroutine, with one batch under way.
	Serial bool
	// FlushEvery, if set, is the longest that a packet of a live stream may take to leave
	// the sinks, unless it is held behind a fragment that waits for its first fragment.
	FlushEvery time.Duration
	// FragmentWait, if set, is the longest that such a wait lasts.
	FragmentWait time.Duration
	// Asked, unless nil, is what the user selected by, if Selection is only derived from that.
	// The run warns of the packets in its times that it could not test.
	Asked *filter.Selection
	// Times, if set, is told the earliest and latest time of each batch, selected or not. It is called concurrently.
	Times func(filter.Span)
	// Progress, if set, is told the account so far after each batch.
	Progress func(Account)
}

// A SourceError is a fault that ended the input early. Every packet before it
// has reached the sinks, and they have finished.
type SourceError struct{ Err error }

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

// Run reads source to its end, or until ctx is cancelled, and leaves it open.
// The error is a *SourceError if the input ended early, as it does on
// cancellation; any other error means that the sinks are incomplete.
func Run(ctx context.Context, source pcapio.Source, o Options, sinks ...Sink) (Account, error) {
	if o.Group == nil {
		o.Group = group.Sessions()
	}
	if o.Asked == nil {
		o.Asked = &o.Selection
	}
	if o.Threads <= 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	if o.Group.Has(group.ByRole) {
		// Roles are known only once the packets have been tracked by session.
		sessions := session.New(session.Options{Threads: o.Threads})
		o.Steps = append([]Step{sessions, Regroup(o.Group, sessions)}, o.Steps...)
		o.Group = group.Sessions()
	}
	return newPipeline(source, o, sinks).run(ctx)
}
