package job

import (
	"context"
	"math"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// chooseSessions does the readings that turn the options which select whole
// sessions into a selection of those sessions, and that find their names for the group.
func (p *pass) chooseSessions(ctx context.Context) error {
	for _, reading := range []func(context.Context) error{p.chooseWanted, p.widen, p.nameBuckets} {
		if err := reading(ctx); err != nil {
			return err
		}
	}
	return nil
}

// widen selects all of each session that has a selected packet, if the job asks for that.
func (p *pass) widen(ctx context.Context) error {
	if !p.Limits.WholeSessions {
		return nil
	}
	sessions, err := p.survey(ctx, p.Selection, nil)
	if err != nil {
		return err
	}
	p.Selection = onlySessions(filter.Selection{}, flowsOf(sessions))
	return nil
}

// survey reads the task for the sessions that have selected packets. If attach
// is not nil, it may add analysers, which see those packets.
func (p *pass) survey(ctx context.Context, selection filter.Selection, attach func(*session.Analysis)) (*session.Tracker, error) {
	source, err := p.read(ctx, selection, false)
	if err != nil {
		return nil, err
	}
	sessions, o := session.New(session.Options{Threads: p.resources.Threads}), p.reading(source)
	o.Steps = []split.Step{sessions}
	if attach != nil {
		analysis := session.NewAnalysis(sessions)
		attach(analysis)
		o.Steps = append(o.Steps, analysis)
	}
	return sessions, readEarlier(ctx, source, o)
}

func flowsOf(sessions *session.Tracker) []dissect.Flow {
	flows := make([]dissect.Flow, 0, sessions.Len())
	for _, ref := range sessions.All() {
		flows = append(flows, sessions.Key(ref).Flow)
	}
	return flows
}

// onlySessions returns a selection that also asks for one of some sessions, in
// place of any that it names by ID.
func onlySessions(selection filter.Selection, flows []dissect.Flow) filter.Selection {
	if len(flows) == 0 { // an empty list would select all, and no packet has this number
		return filter.Selection{Packets: []filter.PacketRange{{First: math.MaxUint64, Last: math.MaxUint64}}}
	}
	selection.IDs, selection.Sessions = nil, flows
	return selection
}
