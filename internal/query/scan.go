package query

import (
	"context"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// scan reads the selected packets, and returns their sessions at the job's depth. Prepare may attach analysers first.
func (s *Source) scan(ctx context.Context, selection filter.Selection, prepare func(*Reading)) (*session.Tracker, error) {
	sessions := session.New(session.Options{Threads: s.Threads})
	analysis := session.NewAnalysis(sessions)
	prepare(&Reading{Analysis: analysis, Tunnel: s.Options.Tunnel})
	return sessions, s.Read(ctx, split.Options{Selection: selection, Steps: []split.Step{sessions, analysis}})
}

// sessionsOf returns the sessions of a scan.
func (s *Source) sessionsOf(ctx context.Context, selection filter.Selection) (*filter.SessionSet, error) {
	sessions, err := s.scan(ctx, selection, func(*Reading) {})
	set := new(filter.SessionSet)
	addSessions(set, sessions)
	return set, err
}

func addSessions(set *filter.SessionSet, sessions *session.Tracker) {
	for _, ref := range sessions.All() {
		flow := sessions.Flow(ref)
		set.Add(&flow)
	}
}

// A describer makes a Session of what the analysers of a reading have found.
type describer struct {
	sessions *session.Tracker
	// Each of these is nil if it is not needed.
	names    *names.Found
	counters []*session.Counter

	flow    dissect.Flow
	current Session
}

// attach adds only the analysers that some needs call for. FTP is nil unless they include it.
func (r *Reading) attach(ctx context.Context, needs Needs, ftp *FTP) *describer {
	d := &describer{sessions: r.Analysis.Tracker()}
	if needs.Names {
		d.names = names.Attach(ctx, r.Analysis, names.AnalyserOptions{Keep: needs.Keep(), Tunnel: r.Tunnel, Announced: ftp.App})
	}
	if needs.Totals {
		d.counters = session.Attach(r.Analysis, func() *session.Counter { return new(session.Counter) })
	}
	return d
}

// session returns a Session that is valid until the next call.
func (d *describer) session(ref session.Ref) *Session {
	d.flow = d.sessions.Flow(ref)
	s := &d.current
	*s = Session{Session: match.Session{Flow: &d.flow}, Ref: ref}
	if d.names != nil {
		s.Names = d.names.Of(ref)
	}
	if d.counters != nil {
		counts := d.counters[ref.Shard].At(ref.Row)
		s.Packets = counts.Sent[0].Packets + counts.Sent[1].Packets
		s.Span = match.Span{First: counts.First(), Last: counts.Last()}
	}
	return s
}
