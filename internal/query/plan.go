package query

import (
	"context"
	"slices"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/session"
)

// A Query keeps the packets that Packets selects, of the sessions that meet Sessions.
type Query struct {
	Packets filter.Selection
	// Sessions is nil if any session will do.
	Sessions Condition
	// WholeSessions widens the result to all packets of each session that has one in it.
	WholeSessions bool
	// Tally, unless nil, counts the sessions of the result that hit each of Tallied's indicators.
	Tally   *match.Tally
	Tallied *match.Set
}

// A Plan is what the indexes have found out about a query, and what is left to read.
type Plan struct {
	source *Source
	query  Query
	needs  Needs
	warn   func(message string)
	// accepted has the sessions that are known to meet the condition.
	accepted []accepted
	// doubtful selects the sessions that must be read to be tested.
	doubtful filter.Selection
	// doubts is nil unless an index has settled some session. It then has those that are left.
	doubts *filter.SessionSet
	// ftp is set by findFTP.
	ftp *FTP
}

// An accepted session meets the condition.
type accepted struct {
	flow dissect.Flow
	// reading is the place of the session's Reading among those of a scanInside.
	reading uint8
	// during is nil if all of the session is kept.
	during []match.Span
	// hit is nil unless the query has a tally.
	hit *hit
}

// A hit is what one session adds to a tally.
type hit struct {
	match   match.Match
	packets uint64
	span    match.Span
}

// Plan asks the source's indexes about a query. It does not read a stream.
func (s *Source) Plan(ctx context.Context, q Query) (*Plan, error) {
	p := &Plan{source: s, query: q, warn: func(message string) { notice.Warn(ctx, message) }}
	if q.Sessions == nil {
		return p, nil
	}
	p.needs = q.Sessions.Needs()
	p.needs.Totals = p.needs.Totals || q.Tally != nil
	var err error
	if p.doubtful, err = s.sessionsTouchedBy(ctx, q.Packets, p.needs); err != nil {
		return nil, err
	}
	if !q.Sessions.Needs().areIndexed() || p.doubtful.IsNothing() || !s.Options.UsesIndexes(s.Inputs...) {
		return p, nil
	}
	if err := p.consultIndexes(ctx); err != nil {
		noteUnusable(ctx, err)
	}
	return p, nil
}

// sessionsTouchedBy returns a selection of whole sessions, among them all that have a
// selected packet. A condition must see those whole, since the packet that has the
// name may not be selected.
func (s *Source) sessionsTouchedBy(ctx context.Context, selection filter.Selection, needs Needs) (filter.Selection, error) {
	if !s.looksAtTimesFirst(selection) {
		return selection.OfWholeSessions(), nil
	}
	active, err := s.sessionsInside(ctx, selection, needs)
	return selection.OfWholeSessions().Require(active), err
}

// looksAtTimesFirst reports whether it pays to find the sessions that a selection touches,
// before they are read whole. A store is mostly asked about minutes out of days.
func (s *Source) looksAtTimesFirst(selection filter.Selection) bool {
	return s.store() != nil && (selection.Since != nil || selection.Until != nil) && s.Options.UsesIndexes(s.Inputs...)
}

func (p *Plan) accept(s *Session) accepted {
	a := accepted{flow: *s.Flow, during: slices.Clone(s.During)}
	if p.query.Tally != nil {
		a.hit = &hit{packets: s.Packets, span: s.Span}
		p.query.Tallied.Test(&s.Session, &a.hit.match)
	}
	return a
}

func (p *Plan) count(a accepted) {
	if h := a.hit; h != nil && h.packets > 0 {
		p.query.Tally.Add(&h.match, h.packets, h.span)
	}
}

// Resolve reads the packets that the plan needs, and returns a selection that keeps
// exactly what the query asks for. It adds to the tally, so it must be called only once.
func (p *Plan) Resolve(ctx context.Context) (filter.Selection, error) {
	selection, err := p.applyCondition(ctx)
	if err != nil || !p.query.WholeSessions {
		return selection, err
	}
	touched, err := p.source.sessionsOf(ctx, selection)
	return filter.Selection{Excluded: selection.Excluded}.Only(touched), err
}

func (p *Plan) applyCondition(ctx context.Context) (filter.Selection, error) {
	selection := p.query.Packets
	if p.query.Sessions == nil {
		return selection, nil
	}
	sessions, err := p.Sessions(ctx)
	if err != nil {
		return selection, err
	}
	selection = selection.Require(sessions)
	if p.query.Tally != nil && len(p.accepted) > 0 && !selection.KeepsWholeSessions() {
		if err := p.recount(ctx, selection); err != nil {
			return selection, err
		}
	}
	for _, a := range p.accepted {
		p.count(a)
	}
	p.accepted = nil
	return selection, nil
}

// Sessions reads the packets that the plan needs, and returns the sessions that meet
// its condition. It is for use in place of Resolve.
func (p *Plan) Sessions(ctx context.Context) (*filter.SessionSet, error) {
	if err := p.testDoubtful(ctx); err != nil {
		return nil, err
	}
	sessions := new(filter.SessionSet)
	for i := range p.accepted {
		a := &p.accepted[i]
		if a.during == nil {
			sessions.Add(&a.flow)
		}
		for _, span := range a.during {
			sessions.AddDuring(&a.flow, filter.Span(span))
		}
	}
	return sessions, nil
}

// testDoubtful reads the sessions that no index has settled, and accepts those that meet the condition.
func (p *Plan) testDoubtful(ctx context.Context) error {
	if p.doubtful.IsNothing() {
		return nil
	}
	if err := p.findFTP(ctx); err != nil {
		return err
	}
	var tests []Test
	var describers []*describer
	_, err := p.source.feeding(p.ftp).scanInside(ctx, p.doubtful, p.needs, func(reading *Reading) {
		describers = append(describers, reading.attach(ctx, p.needs, p.ftp))
		reading.Warn = p.warn
		tests = append(tests, p.query.Sessions.NewTest(reading))
	})
	if err != nil {
		return err
	}
	for reading, describe := range describers {
		for _, ref := range describe.sessions.All() {
			s := describe.session(ref)
			// A settled session is read too if a tunnel around it is in doubt.
			if isSettled := reading == 0 && p.doubts != nil && !p.doubts.Has(s.Flow); !isSettled && tests[reading](s) == Yes {
				a := p.accept(s)
				a.reading = uint8(reading)
				p.accepted = append(p.accepted, a)
			}
		}
	}
	return nil
}

// recount makes the hits describe only the packets of the result.
func (p *Plan) recount(ctx context.Context, selection filter.Selection) error {
	var describers []*describer
	_, err := p.source.scanInside(ctx, selection, p.needs, func(reading *Reading) {
		var events match.Recount
		for i := range p.accepted {
			if a := &p.accepted[i]; int(a.reading) == len(describers) && !p.query.WholeSessions {
				events.Add(&a.flow, &a.hit.match)
			}
		}
		events.Attach(reading.Analysis)
		describers = append(describers, reading.attach(ctx, Needs{Totals: true}, nil))
	})
	if err != nil {
		return err
	}
	for _, a := range p.accepted {
		describe := describers[a.reading]
		ref, found := describe.sessions.Find(&session.Key{Flow: a.flow.Session()})
		if !found {
			a.hit.packets = 0
		} else if !p.query.WholeSessions {
			s := describe.session(ref)
			a.hit.packets, a.hit.span = s.Packets, s.Span
		}
	}
	return nil
}

// CanTestInline reports whether Resolve would only read the very packets that a list of all sessions
// reads too, and keep or drop each session whole. That list may then use InlineTest in place of
// Resolve, which spares a reading. Unless the source can be read again, no tunnel must be able to end it.
func (p *Plan) CanTestInline(canReadAgain bool) bool {
	q, watch := &p.query, p.source.newTunnelWatch(p.needs)
	return q.Sessions != nil && p.doubts == nil && q.Packets.KeepsWholeSessions() && !q.Sessions.Needs().Totals && !p.needs.Connections &&
		!q.WholeSessions && !p.source.lacksIDs() && (canReadAgain || !watch.hidden && !watch.carriers)
}

// Needs returns what InlineTest must be told of each session.
func (p *Plan) Needs() Needs { return p.needs }

// InlineTest returns the test for the sessions of the caller's own reading. It adds
// those that pass to the tally, so each must be tested only once. The reading may end with ErrTunnelled.
func (p *Plan) InlineTest(analysis *session.Analysis) func(*Session) bool {
	session.Attach(analysis, func() tunnelWatch { return p.source.newTunnelWatch(p.needs) })
	test := p.query.Sessions.NewTest(&Reading{Analysis: analysis, Tunnel: p.source.Options.Tunnel, Warn: p.warn})
	return func(s *Session) bool {
		meets := test(s) == Yes
		if meets {
			p.count(p.accept(s))
		}
		return meets
	}
}
