package job

import (
	"context"
	"fmt"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// nameBuckets finds each session's first name, if the task's group goes by that.
func (p *pass) nameBuckets(ctx context.Context) error {
	g := p.task.group
	if !g.NeedsNames() {
		return nil
	}
	var found *names.Found
	selection, _ := ofWholeSessions(p.Selection)
	selection, err := p.amongCurrent(ctx, selection)
	if err != nil {
		return err
	}
	sessions, err := p.survey(ctx, selection, func(analysis *session.Analysis) {
		found = names.Attach(ctx, analysis, names.AnalyserOptions{Keep: names.Keep{First: true}, Tunnel: p.Buckets.Tunnel})
	})
	if err != nil {
		return err
	}
	byName, bySession := map[string]*dissect.Flow{"": nil}, map[dissect.Flow]*dissect.Flow{}
	var pseudonyms *dissect.Pseudonymizer
	if p.Limits.Key != nil {
		pseudonyms = &dissect.Pseudonymizer{Map: p.Limits.Key.NewMap()}
	}
	var nameless uint64
	for _, ref := range sessions.All() {
		found, flow := found.Of(ref), sessions.Flow(ref)
		if len(found.List) == 0 && flow.IsSession() {
			nameless++
		}
		key, known := byName[found.First()]
		if !known {
			key = g.KeyOfName(found.First())
			byName[found.First()] = key
		}
		if key == nil {
			continue
		}
		if pseudonyms != nil { // packets have theirs by the time that they are grouped
			pseudonyms.PseudonymizeFlow(&flow)
		}
		bySession[flow.Session()] = key
	}
	if nameless > 0 && !p.Buckets.Options.All {
		notice.Note(ctx, fmt.Sprintf("-s name leaves out %s of %s without a name; --all puts those in Other", units.Counted(nameless, "session"), p.task.name()))
	}
	p.task.group = g.WithNames(func(flow *dissect.Flow) *dissect.Flow { return bySession[flow.Session()] })
	return nil
}
