package job

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/capsplit/capsplit/internal/query"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// coverage learns which times the inputs have, to explain why a selection by time found nothing.
type coverage struct {
	since, until *pcapio.Time

	mu sync.Mutex
	// sources are asked only if the result is empty, for the packets that their indexes spared.
	sources []*query.Source
	// all is nil until a packet has been seen.
	all *filter.Span
	// overlaps says that some stretch of packets reaches into the time asked for.
	overlaps bool
}

// newCoverage returns nil unless the selection goes by time.
func newCoverage(s *filter.Selection) *coverage {
	if s.Since == nil && s.Until == nil {
		return nil
	}
	return &coverage{since: s.Since, until: s.Until}
}

func (c *coverage) addSource(source *query.Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sources = append(c.sources, source)
}

func (c *coverage) add(span filter.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all == nil {
		c.all = &span
	}
	c.all.Cover(span)
	c.overlaps = c.overlaps || (c.since == nil || span.Last.Compare(*c.since) >= 0) && (c.until == nil || span.First.Compare(*c.until) < 0)
}

// UncoveredTime says, after the run, how the inputs fall short of the time that was asked for, or returns "".
func (j *Job) UncoveredTime(ctx context.Context) string {
	c := j.coverage
	if c == nil {
		return ""
	}
	for _, source := range c.sources {
		source.IndexedTimes(ctx, c.add)
	}
	if c.all == nil {
		return ""
	}
	isOutside := func(t *pcapio.Time) bool {
		return t != nil && (t.Seconds < c.all.First.Seconds || t.Seconds > c.all.Last.Seconds+1)
	}
	utc := func(t pcapio.Time) string { return time.Unix(t.Seconds, 0).UTC().Format(time.RFC3339) }
	runs := fmt.Sprintf("the input runs from %s to %s", utc(c.all.First), utc(c.all.Last))
	switch {
	case !c.overlaps:
		return runs + ", and has no packet in the time asked for"
	case isOutside(c.since) || isOutside(c.until):
		return runs + ", so it covers only a part of the time asked for"
	}
	return ""
}
