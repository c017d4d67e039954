package names

import (
	"context"
	"hash/maphash"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// Names holds what was found in one session.
type Names struct {
	// App is the first protocol that the session speaks, or NoApp if that is in doubt.
	App App
	// JA4 is that of the first whole client hello.
	JA4 JA4
	// List has each name that was to be kept once, in order of first appearance.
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
type Found struct {
	shards []*analyser
	table  *nameTable
	// announced is that of the options, and sessions has the flows for it.
	announced func(dissect.Flow, App) App
	sessions  *session.Tracker
}

// bufferBytes is the budget of all shards for unfinished messages. Fragmented datagrams get as much again.
const bufferBytes = 16 << 20

// AnalyserOptions say what to do with the names that are found.
type AnalyserOptions struct {
	Keep
	// Tunnel is the depth to which the packets were dissected.
	Tunnel dissect.Tunnel
	// Visit, unless nil, sees each name of each session at least once. It is called concurrently.
	Visit func(ref session.Ref, name string)
	// Announced, unless nil, may replace a session's protocol with one that another session
	// has announced. It is called after the run.
	Announced func(flow dissect.Flow, byContent App) App
	// Budget, unless 0, is the memory in bytes beyond which the analyser gives up.
	Budget int64
}

// Attach adds the analyser to an analysis whose rows are sessions or their
// directions. Warnings go to ctx.
func Attach(ctx context.Context, analysis *session.Analysis, o AnalyserOptions) *Found {
	found := &Found{table: &nameTable{seed: maphash.MakeSeed(), budget: o.Budget}, announced: o.Announced, sessions: analysis.Tracker()}
	found.shards = session.Attach(analysis, func() *analyser { return newAnalyser(&o, found.table, bufferBytes/analysis.Shards()) })
	// Shards finish in order, so the last one completes the result.
	found.shards[len(found.shards)-1].finished = func() {
		found.table.seal()
		found.warn(ctx)
	}
	return found
}

// IsOverBudget reports whether the analyser has given up, so that Of must not be called.
func (f *Found) IsOverBudget() bool { return f.table.isOverBudget() }

// Of returns a session's names. The list must not be changed.
func (f *Found) Of(ref session.Ref) Names {
	n := f.inContent(ref)
	if f.announced != nil {
		n.App = f.announced(f.sessions.Key(ref).Flow, n.App)
	}
	return n
}

// ProgressOf returns how far the analyser got with a session.
func (f *Found) ProgressOf(ref session.Ref) Progress {
	a := f.shards[ref.Shard]
	if ref.Row >= a.rowCount {
		return 0
	}
	return a.statuses.At(ref.Row).progress()
}

func (f *Found) inContent(ref session.Ref) Names {
	a := f.shards[ref.Shard]
	if ref.Row >= a.rowCount {
		return Names{}
	}
	status := a.statuses.At(ref.Row)
	if !status.hasRow {
		return Names{App: status.app}
	}
	r := a.rows.At(ref.Row)
	n := a.store.names(&r.record)
	n.App = status.app
	n.Unfinished = r.droppedMessage || r.streams[0].inMessage() || r.streams[1].inMessage()
	return n
}

func (f *Found) warn(ctx context.Context) {
	var lost uint64
	for _, a := range f.shards {
		lost += a.parser.buffers.lost
	}
	if lost > 0 {
		notice.Warn(ctx, "names may be missing: "+units.FormatCount(lost)+
			" unfinished hellos and requests were given up, because too many were waiting for their next packet")
	}
}

// Keep says which of a session's names go into its List. A DNS tunnel has millions
// of names, and few queries need them all. The zero value keeps none.
type Keep struct {
	// First keeps the first name, and All every name.
	First, All bool
	// Pick, unless nil, sees the names that are not kept otherwise. It returns
	// the name to keep for one, or "". It may be called concurrently.
	Pick func(name string) string
}

// Choose returns the name to keep for one that a session has, or "".
func (k *Keep) Choose(name string, isFirst bool) string {
	switch {
	case k.All, k.First && isFirst:
		return name
	case k.Pick != nil:
		return k.Pick(name)
	}
	return ""
}
