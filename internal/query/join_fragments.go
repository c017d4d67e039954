package query

import (
	"context"
	"maps"
	"slices"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A partRange is the parts from the position first to last.
type partRange struct{ first, last uint32 }

// uniteCutDatagrams makes one part of any archives that may share a datagram, since their own
// indexes have counted its fragments for other sessions than a scan would.
func (j *join) uniteCutDatagrams(ctx context.Context) error {
	ranges, err := j.findCutDatagrams(ctx)
	if err != nil || len(ranges) == 0 {
		return err
	}
	if j.source.store() == nil {
		return errNeedsPackets
	}
	var united uint64
	for _, r := range ranges {
		united += packetsOf(j.parts[r.first : r.last+1])
	}
	if united > packetsOf(j.parts)/2 {
		return errNeedsPackets // one scan is faster than indexing most packets
	}
	for _, r := range slices.Backward(ranges) {
		part := joinedPart{Input: j.parts[r.first].Through(j.parts[r.last].Input)}
		if err := j.inspect(ctx, &part); err != nil {
			return err
		}
		j.parts = slices.Replace(j.parts, int(r.first), int(r.last+1), part)
	}
	return j.arrange()
}

func packetsOf(parts []joinedPart) (packets uint64) {
	for i := range parts {
		packets += parts[i].facts.Packets
	}
	return packets
}

// findCutDatagrams returns, in order, the ranges of parts that may share a datagram.
// It reads only the chunks that hold fragments near the ends of parts.
func (j *join) findCutDatagrams(ctx context.Context) ([]partRange, error) {
	const maxPartsAtOnce = 4 // each may have two lists of split.MaxFragmentPackets fragments
	var fragmented []partEnds
	var packets uint64
	for _, stretch := range j.stretches {
		if stretch[0].hasFragments { // then it is alone in its stretch
			fragmented = append(fragmented, partEnds{joinedPart: &stretch[0], firstPacket: packets})
		}
		packets += packetsOf(stretch)
	}
	if len(fragmented) < 2 {
		return nil, nil
	}
	cuts := cutFinder{open: map[dissect.Datagram]openDatagram{}}
	for parts := range slices.Chunk(fragmented, maxPartsAtOnce) {
		if err := j.source.inParallel(ctx, len(parts), func(ctx context.Context, i int) error { return parts[i].read(ctx, j.source) }); err != nil {
			return nil, err
		}
		for i := range parts {
			cuts.add(&parts[i])
			parts[i] = partEnds{}
		}
	}
	return cuts.ranges, nil
}

// partEnds has the fragments of a part that are within reach of an earlier part, and of a
// later one. It is the step that finds them, whether they are selected or not.
type partEnds struct {
	*joinedPart
	// firstPacket counts the packets of the parts before.
	firstPacket       uint64
	leading, trailing []endFragment
	pieces            []dissect.Piece
}

type endFragment struct {
	datagram dissect.Datagram
	number   uint64
	isLater  bool
}

func (e *partEnds) read(ctx context.Context, s *Source) error {
	o := s.Options
	o.Selection, o.Continued = filter.Nothing(), true
	return s.readQuietly(ctx, []*open.Input{e.Input}, o, []split.Step{e})
}

func (e *partEnds) Apply(batch *session.Batch) {
	for i := range batch.Packets {
		packet, number := &batch.Packets[i], batch.Number(i)
		e.pieces = dissect.AppendPieces(e.pieces[:0], packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault)
		for _, piece := range e.pieces {
			f := endFragment{piece.Datagram, e.firstPacket + number, piece.Offset != 0}
			if number < split.MaxFragmentPackets {
				e.leading = append(e.leading, f)
			}
			if number+split.MaxFragmentPackets >= e.facts.Packets {
				e.trailing = append(e.trailing, f)
			}
		}
	}
}

// A cutFinder takes the ends of one part after another.
type cutFinder struct {
	// open has the datagrams with a fragment that is within reach of the next part.
	open   map[dissect.Datagram]openDatagram
	ranges []partRange
}

type openDatagram struct {
	// position is that of the first part with such a fragment, and number that of the last fragment.
	position uint32
	number   uint64
	// latest is the latest time in any of those parts.
	latest   pcapio.Time
	hasLater bool
}

func (c *cutFinder) add(part *partEnds) {
	for _, f := range part.leading {
		// Two first fragments have no bearing on each other.
		d, isOpen := c.open[f.datagram]
		if isOpen && (f.isLater || d.hasLater) && f.number-d.number <= split.MaxFragmentPackets && part.facts.Earliest.Sub(d.latest) <= split.MaxFragmentTime {
			c.unite(partRange{d.position, part.position})
		}
	}
	end := part.firstPacket + part.facts.Packets
	maps.DeleteFunc(c.open, func(_ dissect.Datagram, d openDatagram) bool { return end-d.number > split.MaxFragmentPackets })
	for _, f := range part.trailing {
		d, isOpen := c.open[f.datagram]
		if !isOpen {
			d.position = part.position
		}
		if !isOpen || part.facts.Latest.Compare(d.latest) > 0 {
			d.latest = part.facts.Latest
		}
		d.number, d.hasLater = f.number, d.hasLater || f.isLater
		c.open[f.datagram] = d
	}
}

func (c *cutFinder) unite(r partRange) {
	for last := len(c.ranges) - 1; last >= 0 && c.ranges[last].last >= r.first; last-- {
		r.first, c.ranges = min(r.first, c.ranges[last].first), c.ranges[:last]
	}
	c.ranges = append(c.ranges, r)
}
