package query

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
	"github.com/capsplit/capsplit/split/session"
)

// A consultation asks the index of each part about a condition. The package's
// comment lists the reasons for which it leaves a session in doubt.
type consultation struct {
	*Plan
	// among selects the sessions in question.
	among filter.Selection
	test  Test
	// keep is nil unless names are needed.
	keep *names.Keep
	// several says that there is more than one part.
	several bool

	// matches met the condition in some part, which settles it unless they are in doubts too.
	matches []accepted
	doubts  *filter.SessionSet
	// seen has the sessions of the parts so far, if it matters whether one is in several.
	seen session.Numberer
	// firstProgress is, for each of those, that of its first part, turned like its Flow.Session.
	firstProgress session.Column[names.Progress]
	// continued has those that are in a later part too. Only their first part is tested.
	continued filter.SessionSet
	// fragmented has the sessions that have fragments, and fragmentedParts counts the parts that may.
	fragmented      []dissect.Flow
	fragmentedParts int
	// tunnelled has the sessions whose rows do not show all that the condition is about.
	// They have tunnelledPackets of all the indexes' packets.
	tunnelled                 *filter.SessionSet
	tunnelledPackets, packets uint64
}

// consultIndexes narrows the plan's doubtful sessions. With an error it leaves the plan as it is.
func (p *Plan) consultIndexes(ctx context.Context) error {
	if len(p.doubtful.IDs) > 0 && !p.source.isOneFile() {
		return errNeedsPackets // each index has IDs of its own
	}
	parts := p.source.parts(p.doubtful)
	c := &consultation{
		Plan: p, among: p.doubtful, test: p.query.Sessions.NewTest(nil), several: len(parts) > 1,
		doubts: new(filter.SessionSet), tunnelled: new(filter.SessionSet),
	}
	if p.needs.Names {
		c.keep = new(p.needs.Keep())
	}
	for _, part := range parts {
		if err := c.consult(ctx, part); err != nil {
			return err
		}
	}
	if c.fragmentedParts > 0 && len(p.source.Inputs) > 1 {
		// A merge can put a fragment out of its first one's reach, and so make a session that no index has.
		return errNeedsPackets
	}
	if c.fragmentedParts > 1 {
		for i := range c.fragmented {
			c.doubts.Add(&c.fragmented[i])
		}
	}
	if err := c.doubtFTPData(ctx); err != nil {
		return err
	}
	if err := c.doubtTunnelled(ctx); err != nil {
		return err
	}
	p.accepted = slices.DeleteFunc(c.matches, func(a accepted) bool { return c.doubts.Has(&a.flow) })
	p.doubtful, p.doubts = c.among.Require(c.doubts), c.doubts
	return nil
}

func (c *consultation) consult(ctx context.Context, part *open.Input) error {
	err := c.source.withIndex(ctx, part, c.consultIndex)
	if errors.Is(err, errNeedsPackets) && c.several && c.source.store() != nil {
		// One archive whose index cannot answer must not cost a scan of all.
		err = c.doubtAllIn(ctx, part)
	}
	return err
}

func (c *consultation) consultIndex(ix *archive.Index) error {
	if ix.HidesHeadersFrom(&c.among) {
		return errNeedsPackets // the warning is due even if no session meets the condition
	}
	if err := c.findTunnelled(ix); err != nil {
		return err
	}
	lacksNames := c.needs.Names && !ix.HasNames()
	if !c.several {
		if lacksNames {
			return errNeedsPackets
		}
		return c.testCandidates(ix)
	}
	if err := c.findFragmented(ix); err != nil {
		return err
	}
	if lacksNames {
		return eachRow(ix, c.among, nil, func(row *report.Row) { c.doubts.Add(&row.Flow) })
	}
	if err := c.findSpanning(ix); err != nil {
		return err
	}
	return c.testCandidates(ix)
}

// doubtAllIn reads a part whose index cannot answer, for the sessions that it has.
func (c *consultation) doubtAllIn(ctx context.Context, part *open.Input) error {
	sessions := session.New(session.Options{Threads: c.source.Threads})
	o := c.source.Options
	o.Tunnel = c.source.Innermost()
	err := c.source.readQuietly(ctx, []*open.Input{part}, o, []split.Step{sessions})
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the store has deleted it to keep to its budget
	} else if err != nil {
		return err
	}
	addSessions(c.doubts, sessions)
	c.fragmentedParts++
	return nil
}

func (c *consultation) findTunnelled(ix *archive.Index) error {
	if c.source.Shallow {
		return nil
	}
	which := index.HidingSessions // only TCP and UDP have names and content
	if c.needs.Flow {
		which = index.HidingOrCarried
	}
	sessions, err := ix.Tunnelled(which)
	for i := range sessions {
		c.tunnelled.Add(&sessions[i].Flow)
		c.tunnelledPackets += sessions[i].Total().Packets
	}
	c.packets += ix.Packets()
	return err
}

// doubtTunnelled reads the tunnels for the sessions in them. Such a session may also
// have packets outside of any tunnel, which an index has judged alone.
func (c *consultation) doubtTunnelled(ctx context.Context) error {
	if c.tunnelled.Len() == 0 {
		return nil
	}
	if c.tunnelledPackets > c.packets/2 {
		return errNeedsPackets // one scan is faster than two readings of most packets
	}
	inside, err := c.source.sessionsInside(ctx, c.among.Require(c.tunnelled), Needs{})
	c.doubts.AddSet(c.tunnelled)
	c.doubts.AddSet(inside)
	return err
}

// findSpanning doubts the sessions that an earlier part has too, if the first part cannot tell what is needed of them.
func (c *consultation) findSpanning(ix *archive.Index) error {
	if !c.needs.Names && !c.needs.Totals {
		return nil
	}
	// The inputs of a merge may overlap, so that none has only later packets than another.
	startMaySettle := !c.needs.Totals && c.source.store() != nil
	return eachRow(ix, c.among, nil, func(row *report.Row) {
		if !c.needs.Totals && !row.Flow.IsSession() {
			return // only TCP and UDP have names
		}
		progress := row.Progress
		if row.Flow.Reversed() {
			progress = progress.Reversed()
		}
		switch number, isNew := c.seen.Number(&row.Flow); {
		case isNew:
			*c.firstProgress.At(number) = progress
		case startMaySettle && c.firstProgress.At(number).Ignores(progress):
			c.continued.Add(&row.Flow)
		default:
			c.doubts.Add(&row.Flow)
		}
	})
}

func (c *consultation) findFragmented(ix *archive.Index) error {
	if !ix.HasFragments() {
		return nil
	}
	flows, err := ix.FragmentedFlows()
	c.fragmented = append(c.fragmented, flows...)
	c.fragmentedParts++
	return err
}

// testCandidates tests the sessions that the index cannot rule out by looking them up.
func (c *consultation) testCandidates(ix *archive.Index) error {
	candidates, err := c.query.Sessions.Narrow(ix.Index)
	if err != nil {
		return err
	}
	selection := c.among
	if len(selection.IDs) > 0 {
		candidates = candidates.intersect(SessionsWithIDs(slices.Sorted(slices.Values(selection.IDs))))
	}
	if candidates.isEmpty() {
		return nil
	}
	if !candidates.all {
		selection.IDs, selection.Sessions = candidates.ids, nil
	}
	var s Session
	return eachRow(ix, selection, c.keep, func(row *report.Row) {
		if c.among.Sessions != nil && !c.among.Sessions.Has(&row.Flow) || c.continued.Has(&row.Flow) {
			return
		}
		s.SetRow(row)
		switch c.test(&s) {
		case Yes:
			c.matches = append(c.matches, c.accept(&s))
		case Maybe:
			c.doubts.Add(&row.Flow)
		}
	})
}
