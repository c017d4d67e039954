package query

import (
	"slices"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/split/names"
)

// Apps returns the condition of having any of some application protocols. It returns nil if there are none.
func Apps(wanted []names.App) Condition {
	if len(wanted) == 0 {
		return nil
	}
	return apps(wanted)
}

type apps []names.App

func (apps) Needs() Needs { return Needs{Names: true, FTP: true} }

func (c apps) Narrow(ix *index.Index) (Candidates, error) {
	ids, err := ix.WithApps(c)
	return SessionsWithIDs(ids), err
}

func (c apps) NewTest(*Reading) Test {
	return func(s *Session) Verdict { return verdictOf(slices.Contains(c, s.App)) }
}
