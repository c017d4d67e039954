// Package naming is the analyser that finds each session's names, protocol and JA4.
package naming

import (
	"context"

	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/names"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/session"
	"github.com/capsplit/capsplit/internal/units"
)

// Names is what one session has said of itself.
type Names struct {
	// App is the protocol of the first name, or else the first that was recognised.
	App names.App
	// JA4 is that of the first whole client hello.
	JA4 names.JA4
	// List has each name once, in order of first appearance.
	List []string
	// Unfinished says that the rest of some message was missing. Another capture may have it.
	Unfinished bool
}

// First returns the first name, or "".
func (n *Names) First() string {
	if len(n.List) == 0 {
		return ""
	}
	return n.List[0]
}

// Found holds the names of a run's sessions. It may be read once the analysis
// has finished, by any number of goroutines.
type Found struct{ shards []*analyser }

// heldBytes is the budget for unfinished messages, and again for unfinished datagrams.
const heldBytes = 16 << 20

// Attach adds the analyser to an analysis whose rows are sessions or their
// directions, in packets dissected to this depth. Warnings go to ctx.
func Attach(ctx context.Context, analysis *session.Analysis, tunnel dissect.Tunnel) *Found {
	found := new(Found)
	found.shards = session.Attach(analysis, func() *analyser { return newAnalyser(tunnel, heldBytes/analysis.Shards()) })
	found.shards[len(found.shards)-1].finished = func() { found.warn(ctx) }
	return found
}

// Of returns a session's names. The list must not be changed.
func (f *Found) Of(ref session.Ref) Names {
	a := f.shards[ref.Shard]
	if ref.Row >= a.rowCount || !a.watches.At(ref.Row).hasRow {
		return Names{}
	}
	r := a.rows.At(ref.Row)
	n := a.store.names(&r.record)
	n.Unfinished = r.brokeOff || r.streams[0].InMessage() || r.streams[1].InMessage()
	return n
}

func (f *Found) warn(ctx context.Context) {
	var abandoned uint64
	for _, a := range f.shards {
		abandoned += a.parser.Abandoned()
	}
	if abandoned > 0 {
		notice.Warn(ctx, "names may be missing: "+units.FormatCount(abandoned)+
			" unfinished hellos and requests were given up, because too many were waiting for their next packet")
	}
}
