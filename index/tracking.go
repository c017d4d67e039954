package index

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/related"
	"github.com/capsplit/capsplit/split/session"
)

// maxNameBytes is the memory for names. An index that would need more has none.
const maxNameBytes = 48 << 20

// tracking is the session tracker of a Builder, with its analysers.
type tracking struct {
	tracker  *session.Tracker
	analysis *session.Analysis
	counters []*session.Counter
	// names is nil unless they are indexed.
	names     *names.Found
	lostNames *warned
	ftp       *related.Finder
}

func newTracking(o Options) tracking {
	// Tracking is well under half of the work, and each shard adds some.
	shards := (cmp.Or(max(o.Threads, 0), runtime.GOMAXPROCS(0)) + 1) / 2
	t := tracking{tracker: session.New(session.Options{Threads: shards, Keyless: true})}
	t.analysis = session.NewAnalysis(t.tracker)
	t.counters = session.Attach(t.analysis, func() *session.Counter { return new(session.Counter) })
	if !o.NoSecondary {
		t.lostNames = new(warned)
		options := names.AnalyserOptions{Keep: names.Keep{All: true}, Budget: maxNameBytes}
		t.ftp = related.NewFTPFinder(dissect.TunnelDefault)
		ftp := sync.OnceValue(t.ftp.FTPSessions)
		options.Announced = func(flow dissect.Flow, byContent names.App) names.App { return ftp().App(flow, byContent) }
		t.names = names.Attach(notice.With(context.Background(), t.lostNames), t.analysis, options)
	}
	return t
}

// warned is a notice.Listener that only notes that there was a warning.
type warned struct{ atomic.Bool }

func (w *warned) Warning(string) { w.Store(true) }
func (*warned) Note(string)      {}

// hasAllNames reports, after the run, whether no name was lost. Otherwise none are
// stored, so that a query reads the packets and gives any warning itself.
func (t *tracking) hasAllNames() bool {
	return t.names != nil && !t.lostNames.Load() && !t.names.IsOverBudget()
}

// Redissection returns the option that makes a split fit to be indexed, whatever its
// other options are.
func (b *Builder) Redissection() *split.Redissection {
	steps := []split.Step{b.tracker, b.analysis}
	if b.ftp != nil {
		steps = append(steps, b.ftp)
	}
	return &split.Redissection{Steps: steps, Misjudged: func() { b.unreliable.Store(true) }, Outlasted: func() { b.outlasted.Store(true) }}
}

// Marks returns a mark for each packet of a batch. A mark's Number is its session's ID.
func (b *Builder) Marks(batch *session.Batch) []session.Mark { return b.tracker.Marks(batch) }

// row returns a session's row of the session table, after the run.
func (t *tracking) row(id uint32) [sessionColumns]uint64 {
	ref := t.tracker.At(id)
	counts := t.counters[ref.Shard].At(ref.Row)
	s := SessionOf(uint64(id), t.tracker.Flow(ref), counts)
	if t.hasAllNames() {
		s.Progress = t.names.ProgressOf(ref)
	}
	return s.row(counts.Fragments)
}
