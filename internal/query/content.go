package query

import (
	"fmt"
	"sync"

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
	warnOfLimit := sync.OnceFunc(func() {
		reading.Warn(fmt.Sprintf("matches may be missing: some HTTP bodies were searched only in part, since they unpack to over %d MiB, "+
			"or to over %d MiB and %d times their size", match.MaxBodyBytes>>20, match.FreeBodyBytes>>20, match.MaxBodyRatio))
	})
	warnOfCoding := sync.OnceFunc(func() {
		reading.Warn("matches may be missing: some HTTP bodies were not unpacked, since they have a coding other than gzip or deflate, such as Brotli")
	})
	return func(s *Session) Verdict {
		if found.Has(s.Ref) {
			return Yes
		}
		isOverLimit, isUndecodable := found.Unsearched(s.Ref)
		if isOverLimit {
			warnOfLimit()
		}
		if isUndecodable {
			warnOfCoding()
		}
		return No
	}
}
