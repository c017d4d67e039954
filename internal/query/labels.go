package query

import (
	"context"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
)

// ReadNames reads each session that may have a selected packet, and calls use with its
// protocol and the names that are kept. Those are valid until use returns.
func (s *Source) ReadNames(ctx context.Context, selection filter.Selection, keep names.Keep, use func(dissect.Flow, *names.Names)) error {
	whole := selection.OfWholeSessions()
	if s.looksAtTimesFirst(selection) {
		active, err := s.sessionsOf(ctx, selection)
		if err != nil {
			return err
		}
		whole = filter.Selection{}.Only(active)
	}
	var found *names.Found
	sessions, err := s.scan(ctx, whole, func(reading *Reading) {
		found = names.Attach(ctx, reading.Analysis, names.AnalyserOptions{Keep: keep, Tunnel: reading.Tunnel})
	})
	if err != nil {
		return err
	}
	var own names.Names
	for _, ref := range sessions.All() {
		own = found.Of(ref)
		use(sessions.Flow(ref), &own)
	}
	return nil
}
