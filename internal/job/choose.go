package job

import (
	"context"
	"iter"
	"slices"

	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A candidate is a session that has the wanted content, if any is wanted.
type candidate struct {
	match.Session
	packets uint64
}

// candidates yields them one at a time, each valid until the next.
type candidates = iter.Seq[*candidate]

// A choice is the wanted sessions of one capture.
type choice struct {
	flows []dissect.Flow
	// hits has, for each flow, what it adds to the job's tally, if there is one.
	hits []sessionHits
}

type sessionHits struct {
	match   match.Match
	packets uint64
	span    match.Span
}

// accepts tests all but content. It leaves in match how the lists select the session.
func (w *Wanted) accepts(s *match.Session, matched *match.Match) bool {
	passes := func(set *match.Set) bool { return set.Test(s, matched) }
	return (w.Names.Len() == 0 || passes(&w.Names)) && (w.JA4s.Len() == 0 || passes(&w.JA4s)) && (w.listed == nil || passes(w.listed))
}

func (w *Wanted) choose(all candidates) (chosen choice) {
	var matched match.Match
	for c := range all {
		if !w.accepts(&c.Session, &matched) {
			continue
		}
		chosen.flows = append(chosen.flows, c.Flow.Session())
		if w.tally != nil {
			chosen.hits = append(chosen.hits, sessionHits{matched.Clone(), c.packets, c.Span})
		}
	}
	return chosen
}

// setRow makes c describe a row, to which it then points.
func (c *candidate) setRow(row *report.Row) *candidate {
	*c = candidate{match.Session{Flow: &row.Flow, Span: match.Span{First: row.First, Last: row.Last}}, row.Total().Packets}
	if row.Names != nil {
		c.Names = *row.Names
	}
	return c
}

// contents are the searches that a session must all pass.
type contents []*match.ContentFound

func (j *Job) attachSearches(analysis *session.Analysis) (all contents) {
	for _, patterns := range [][]match.Pattern{j.Limits.Wanted.Texts, j.Limits.Wanted.Regexes} {
		if len(patterns) > 0 {
			all = append(all, match.AttachSearch(analysis, j.Buckets.Tunnel, patterns))
		}
	}
	return all
}

func (c contents) has(ref session.Ref) bool {
	return !slices.ContainsFunc(c, func(found *match.ContentFound) bool { return !found.Has(ref) })
}

func (w *Wanted) count(chosen choice) {
	for _, h := range chosen.hits {
		if h.packets > 0 {
			w.tally.Add(&h.match, h.packets, h.span)
		}
	}
}

// ofWholeSessions returns the part of a selection that keeps or drops a session as
// a whole. The rest must wait, or it could hide the packet that has the name.
func ofWholeSessions(s filter.Selection) (whole filter.Selection, isAll bool) {
	whole = s
	whole.Since, whole.Until, whole.Packets, whole.Expression = nil, nil, nil, nil
	return whole, s.Since == nil && s.Until == nil && len(s.Packets) == 0 && s.Expression == nil
}

// chooseWanted narrows the pass's selection to the wanted sessions.
func (p *pass) chooseWanted(ctx context.Context) error {
	if p.Limits.Wanted.IsEmpty() {
		return nil
	}
	selection, isAll := ofWholeSessions(p.Selection)
	selection, err := p.shortlist(ctx, selection)
	if err != nil {
		return err
	}
	chosen, answered := Capture{p.runner, p.task}.chooseByIndex(ctx, selection)
	if !answered || p.Limits.Wanted.searches() {
		if answered {
			selection = onlySessions(selection, chosen.flows)
		}
		all, err := p.scanCandidates(ctx, selection)
		if err != nil {
			return err
		}
		chosen = p.Limits.Wanted.choose(all)
	}
	p.Selection = onlySessions(p.Selection, chosen.flows)
	if !isAll && len(chosen.hits) > 0 {
		if err := p.recount(ctx, chosen); err != nil {
			return err
		}
	}
	p.Limits.Wanted.count(chosen)
	return nil
}

func attachCounters(analysis *session.Analysis) []*session.Counter {
	return session.Attach(analysis, func() *session.Counter { return new(session.Counter) })
}

func measure(counters []*session.Counter, ref session.Ref) (packets uint64, span match.Span) {
	counts := counters[ref.Shard].At(ref.Row)
	return counts.Sent[0].Packets + counts.Sent[1].Packets, match.Span{First: counts.First(), Last: counts.Last()}
}

// scanCandidates reads the task with only the analysers that the job needs.
func (p *pass) scanCandidates(ctx context.Context, selection filter.Selection) (candidates, error) {
	w := &p.Limits.Wanted
	var found *names.Found
	var searches contents
	var counters []*session.Counter
	sessions, err := p.survey(ctx, selection, func(analysis *session.Analysis) {
		if w.usesNames() {
			found = names.Attach(ctx, analysis, names.AnalyserOptions{Keep: w.deciding(), Tunnel: p.Buckets.Tunnel})
		}
		searches = p.attachSearches(analysis)
		if w.tally != nil || w.listed.UsesTimes() {
			counters = attachCounters(analysis)
		}
	})
	return func(yield func(*candidate) bool) {
		c := &candidate{Session: match.Session{Flow: new(dissect.Flow)}}
		for _, ref := range sessions.All() {
			if !searches.has(ref) {
				continue
			}
			*c.Flow = sessions.Key(ref).Flow
			if found != nil {
				c.Names = found.Of(ref)
			}
			if counters != nil {
				c.packets, c.Span = measure(counters, ref)
			}
			if !yield(c) {
				return
			}
		}
	}, err
}

// recount makes the hits describe only the packets that the whole selection keeps.
func (p *pass) recount(ctx context.Context, chosen choice) error {
	var counters []*session.Counter
	sessions, err := p.survey(ctx, p.Selection, func(analysis *session.Analysis) { counters = attachCounters(analysis) })
	if err != nil {
		return err
	}
	for i := range chosen.hits {
		h := &chosen.hits[i]
		if ref, found := sessions.Find(&session.Key{Flow: chosen.flows[i]}); !found {
			h.packets = 0
		} else if !p.Limits.WholeSessions {
			h.packets, h.span = measure(counters, ref)
		}
	}
	return nil
}
