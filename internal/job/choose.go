package job

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/filter"
	"github.com/capsplit/capsplit/internal/group"
	"github.com/capsplit/capsplit/internal/indicator"
	"github.com/capsplit/capsplit/internal/names/naming"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/search"
	"github.com/capsplit/capsplit/internal/session"
	"github.com/capsplit/capsplit/internal/units"
)

// A candidate is a session that has the wanted content, if any is wanted.
type candidate struct {
	indicator.Session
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
	indicators []int32
	packets    uint64
	span       indicator.Span
}

func (w *Wanted) choose(all candidates) (chosen choice) {
	var hits []int32
	passes := func(set *indicator.Set, c *candidate) bool {
		hits = set.AppendHits(hits[:0], &c.Session)
		return len(hits) > 0
	}
	for c := range all {
		if w.Names.Len() > 0 && !passes(&w.Names, c) || w.JA4s.Len() > 0 && !passes(&w.JA4s, c) || w.listed != nil && !passes(w.listed, c) {
			continue
		}
		if chosen.flows = append(chosen.flows, c.Flow.Session()); w.tally != nil {
			chosen.hits = append(chosen.hits, sessionHits{slices.Clone(hits), c.packets, c.Span})
		}
	}
	return chosen
}

func (w *Wanted) count(chosen choice) {
	for _, h := range chosen.hits {
		if h.packets > 0 {
			w.tally.Add(h.indicators, h.packets, h.span)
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
	if p.Selection = onlySessions(p.Selection, chosen.flows); !isAll && len(chosen.hits) > 0 {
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

func measure(counters []*session.Counter, ref session.Ref) (packets uint64, span indicator.Span) {
	counts := counters[ref.Shard].At(ref.Row)
	return counts.Sent[0].Packets + counts.Sent[1].Packets, indicator.Span{First: counts.First(), Last: counts.Last()}
}

// scanCandidates reads the task with only the analysers that the job needs.
func (p *pass) scanCandidates(ctx context.Context, selection filter.Selection) (candidates, error) {
	w := &p.Limits.Wanted
	var names *naming.Found
	var contents []*search.Found
	var counters []*session.Counter
	sessions, err := p.survey(ctx, selection, func(analysis *session.Analysis) {
		if w.usesNames() {
			names = naming.Attach(ctx, analysis, p.Buckets.Tunnel)
		}
		for _, patterns := range [][]search.Pattern{w.Texts, w.Regexes} {
			if len(patterns) > 0 {
				contents = append(contents, search.Attach(analysis, p.Buckets.Tunnel, patterns))
			}
		}
		if w.tally != nil || w.listed.UsesTimes() {
			counters = attachCounters(analysis)
		}
	})
	return func(yield func(*candidate) bool) {
		c := &candidate{Session: indicator.Session{Flow: new(dissect.Flow)}}
		for _, ref := range sessions.All() {
			if slices.ContainsFunc(contents, func(found *search.Found) bool { return !found.Has(ref) }) {
				continue
			}
			if *c.Flow = sessions.Key(ref).Flow; names != nil {
				c.Names = names.Of(ref)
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
		if ref, found := sessions.Find(&bucket.Key{Flow: chosen.flows[i]}); !found {
			h.packets = 0
		} else if !p.Limits.WholeSessions {
			h.packets, h.span = measure(counters, ref)
		}
	}
	return nil
}

// nameBuckets finds each session's first name, if the task's group goes by that.
func (p *pass) nameBuckets(ctx context.Context) error {
	g := p.task.group
	if !group.NeedsNames(g) {
		return nil
	}
	var names *naming.Found
	selection, _ := ofWholeSessions(p.Selection)
	sessions, err := p.survey(ctx, selection, func(analysis *session.Analysis) { names = naming.Attach(ctx, analysis, p.Buckets.Tunnel) })
	if err != nil {
		return err
	}
	byName, keys := map[string]*dissect.Flow{"": nil}, make([]session.Column[*dissect.Flow], sessions.Shards())
	var nameless uint64
	for _, ref := range sessions.All() {
		found, flow := names.Of(ref), sessions.Flow(ref)
		if len(found.List) == 0 && flow.IsSession() {
			nameless++
		}
		key, known := byName[found.First()]
		if !known {
			key = group.KeyOfName(g, found.First())
			byName[found.First()] = key
		}
		*keys[ref.Shard].At(ref.Row) = key
	}
	if nameless > 0 && !p.Buckets.Options.All {
		notice.Note(ctx, fmt.Sprintf("-s name leaves out %s of %s without a name; --all puts those in Other", units.Counted(nameless, "session"), p.task.name()))
	}
	p.task.group = group.WithNames(g, func(flow *dissect.Flow) *dissect.Flow {
		var key bucket.Key
		key.Flow.SetSession(flow)
		if ref, found := sessions.Find(&key); found {
			return *keys[ref.Shard].At(ref.Row)
		}
		return nil
	})
	return nil
}
