package query

import (
	"context"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// ReadNames reads each session that may have a selected packet, and calls use with its
// protocol and the names that are kept. Those are valid until use returns. The sessions are
// the innermost ones if that is asked for, and otherwise those at the job's depth.
func (s *Source) ReadNames(ctx context.Context, selection filter.Selection, keep names.Keep, innermost bool, use func(dissect.Flow, *names.Names)) error {
	whole := selection.OfWholeSessions()
	if s.looksAtTimesFirst(selection) {
		active, err := s.sessionsOf(ctx, selection)
		if err != nil {
			return err
		}
		whole = whole.Only(active)
	}
	ftp, err := s.FindFTP(ctx, selection, innermost)
	if err != nil {
		return err
	}
	var found *names.Found
	var sessions *session.Tracker
	prepare := func(reading *Reading) {
		sessions = reading.Analysis.Tracker()
		found = names.Attach(ctx, reading.Analysis, names.AnalyserOptions{Keep: keep, Tunnel: reading.Tunnel, Announced: ftp.App})
	}
	if innermost {
		_, err = s.feeding(ftp).scanInside(ctx, whole, Needs{}, prepare)
	} else {
		_, err = s.feeding(ftp).scan(ctx, whole, prepare)
	}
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
