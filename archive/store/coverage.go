package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
)

// A Coverage describes a store as a whole.
type Coverage struct {
	Archives, Unfinished uint64
	Recording            bool
	// Size is what the archives take on the disk.
	Size int64
	// Keep is the budget of the last recorder, if that is known.
	Keep Limit

	index.Traffic
	CapturedBytes uint64
	Tunnelled     index.TunnelTraffic
	// Span leaves out Strays, which are a few packets whose times are far from all others.
	Span   Period
	Strays uint64
	// Gaps are the unusually long silences within Span, in order of time.
	Gaps []Period
}

// A Period lasts from one time to another.
type Period struct{ From, To pcapio.Time }

// Seconds returns its length.
func (p Period) Seconds() float64 {
	return float64(p.To.Seconds) - float64(p.From.Seconds) + float64(p.To.Nanos-p.From.Nanos)/1e9
}

// Covered returns the seconds of the span that are in no gap.
func (c *Coverage) Covered() float64 {
	seconds := c.Span.Seconds()
	for _, gap := range c.Gaps {
		seconds -= gap.Seconds()
	}
	return seconds
}

// Growth returns the bytes that the store gains in a second of recording, or 0 if that is not known.
func (c *Coverage) Growth() float64 {
	if c.Covered() <= 0 {
		return 0
	}
	return float64(c.Size) / c.Covered()
}

// Lasts returns how many seconds of traffic the budget holds at that growth, or 0 if that is not known.
func (c *Coverage) Lasts() float64 {
	if c.Keep.Bytes == 0 || c.Growth() == 0 {
		return c.Keep.Time.Seconds()
	}
	bySize := float64(c.Keep.Bytes) / c.Growth()
	return min(bySize, cmp.Or(c.Keep.Time.Seconds(), bySize))
}

// minGap is the shortest silence that can be a gap.
const minGap = 10 * time.Second

// A burst is a run of packets with no silence of minGap between them.
type burst struct {
	Period
	packets uint64
}

// Coverage reads each archive's index, and the packets of those that have none. With
// an error it still describes all that could be read.
func (s *Snapshot) Coverage(ctx context.Context) (c *Coverage, err error) {
	c = &Coverage{Recording: s.recording, Keep: readSettings(s.dir).Keep}
	var bursts []burst
	for i := 0; i < len(s.entries) && ctx.Err() == nil; i++ {
		e := &s.entries[i]
		summary, fault := s.summarise(ctx, i)
		if errors.Is(fault, fs.ErrNotExist) {
			continue
		}
		tunnelled, known := summary.Tunnelled()
		if !known {
			tunnelled, fault = s.readTunnelled(ctx, i)
		}
		c.Tunnelled.Add(tunnelled)
		c.Archives++
		c.Size += e.size
		err = errors.Join(err, fault)
		if e.has(unfinished) {
			c.Unfinished++
		}
		c.Add(summary.Traffic)
		c.CapturedBytes += summary.CapturedBytes
		bursts = appendBursts(bursts, summary)
	}
	c.findGaps(bursts)
	return c, cmp.Or(ctx.Err(), err)
}

// summarise takes an archive's summary from its index, or else from its packets.
func (s *Snapshot) summarise(ctx context.Context, i int) (summary *index.Summary, err error) {
	if e := &s.entries[i]; !e.has(unfinished) {
		_, err = withIndex(ctx, s.path(e.name), func(ix *archive.Index) { summary, _ = ix.Summary() })
		if summary != nil || errors.Is(err, fs.ErrNotExist) {
			return summary, err
		}
	}
	return s.readSummary(ctx, i, filter.Selection{})
}

// readSummary counts the packets that an archive yields for a selection, which may be more than it keeps.
func (s *Snapshot) readSummary(ctx context.Context, i int, selection filter.Selection) (*index.Summary, error) {
	summary := new(index.Summary)
	reader := s.Slice(i, i+1).Read(archive.Query{Selection: selection}, false)
	_, err := split.Run(ctx, reader, split.Options{}, summary)
	return summary, errors.Join(err, reader.Close())
}

// readTunnelled is for an archive whose index is too old to have counted tunnels. It reads
// the sessions that may have any, or all packets if the index names none.
func (s *Snapshot) readTunnelled(ctx context.Context, i int) (index.TunnelTraffic, error) {
	suspects := new(filter.SessionSet)
	_, _ = withIndex(ctx, s.path(s.entries[i].name), func(ix *archive.Index) { // the reading reports a fault
		if sessions, err := ix.Tunnelled(index.HidingOrCarried); err == nil {
			for k := range sessions {
				suspects.Add(&sessions[k].Flow)
			}
		}
	})
	summary, err := s.readSummary(ctx, i, filter.Selection{Sessions: suspects})
	tunnelled, _ := summary.Tunnelled()
	return tunnelled, err
}

// appendBursts appends the bursts in one archive's timeline.
func appendBursts(bursts []burst, summary *index.Summary) []burst {
	timeline, _, _ := summary.Timeline()
	timeOf := func(bin int64) pcapio.Time {
		moment := time.UnixMilli(bin << timeline.Shift)
		return pcapio.Time{Seconds: moment.Unix(), Nanos: int32(moment.Nanosecond())}
	}
	own := make([]burst, len(timeline.Bins))
	for i, bin := range timeline.Bins {
		own[i] = burst{Period{timeOf(bin.Number), timeOf(bin.Number + 1)}, bin.Packets}
	}
	if len(own) > 0 {
		own[0].From, own[len(own)-1].To = summary.First, summary.Last
	}
	return append(bursts, joinBursts(own, minGap.Seconds())...)
}

// joinBursts joins, in place, those that are less than some seconds apart. They are in order of start.
func joinBursts(bursts []burst, seconds float64) []burst {
	joined := bursts[:0]
	for _, b := range bursts {
		last := len(joined) - 1
		if last < 0 || (Period{joined[last].To, b.From}).Seconds() >= seconds {
			joined = append(joined, b)
			continue
		}
		joined[last].packets += b.packets
		if b.To.Compare(joined[last].To) > 0 {
			joined[last].To = b.To
		}
	}
	return joined
}

func silencesOf(bursts []burst) (silences []Period) {
	for i := 1; i < len(bursts); i++ {
		silences = append(silences, Period{bursts[i-1].To, bursts[i].From})
	}
	return silences
}

// usualSilence returns the median silence if the link is so quiet that silences are usual, and else 0.
func usualSilence(bursts []burst, packets uint64) (seconds float64) {
	const minSilences, fewPackets, somePackets, shortSeconds = 4, 4, 100, 60
	silences := silencesOf(bursts)
	if len(silences) < minSilences {
		return 0
	}
	slices.SortFunc(silences, func(a, b Period) int { return cmp.Compare(a.Seconds(), b.Seconds()) })
	median := silences[len(silences)/2].Seconds()
	perBurst := packets / uint64(len(bursts))
	if perBurst < fewPackets || perBurst < somePackets && median < shortSeconds {
		return median
	}
	return 0
}

// findGaps sets Span, Gaps and Strays. A stray is one of a few packets that lie a day or more from all others.
func (c *Coverage) findGaps(bursts []burst) {
	const unusualFactor, strayDistance = 10, 24 * 60 * 60
	slices.SortFunc(bursts, func(a, b burst) int { return a.From.Compare(b.From) })
	bursts = joinBursts(bursts, minGap.Seconds())
	bursts = joinBursts(bursts, unusualFactor*usualSilence(bursts, c.Packets))
	for _, group := range joinBursts(slices.Clone(bursts), strayDistance) {
		if group.packets < quorum && c.Strays+group.packets < c.Packets/quorum {
			c.Strays += group.packets
			bursts = slices.DeleteFunc(bursts, func(b burst) bool { return b.From.Compare(group.From) >= 0 && b.To.Compare(group.To) <= 0 })
		}
	}
	if len(bursts) > 0 {
		c.Span, c.Gaps = Period{bursts[0].From, bursts[len(bursts)-1].To}, silencesOf(bursts)
	}
}
