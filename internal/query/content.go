package query

import (
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/split/match"
)

// Content returns the condition of having any of some patterns in the payload.
// It returns nil if there are none.
func Content(patterns []match.Pattern) Condition {
	if len(patterns) == 0 {
		return nil
	}
	return content(patterns)
}

type content []match.Pattern

func (content) Needs() Needs { return Needs{} }

func (content) Narrow(*index.Index) (Candidates, error) { return EverySession(), nil }

func (c content) NewTest(reading *Reading) Test {
	if reading == nil {
		return func(*Session) Verdict { return Maybe }
	}
	found := match.AttachSearch(reading.Analysis, reading.Tunnel, c)
	return func(s *Session) Verdict { return verdictOf(found.Has(s.Ref)) }
}
