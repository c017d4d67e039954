package query

import (
	"context"
	"slices"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// These bound the memory of checkFragments. With more datagrams, the packets are read for the rows.
const maxDatagrams, maxPartsAtOnce = 1 << 18, 4

// checkFragments makes sure that no fragment can belong to a datagram of another
// part. If one does, the indexes have counted it for another session than a scan would.
// It reads only the chunks that hold fragments near the ends of parts.
func (j *join) checkFragments(ctx context.Context) error {
	var fragmented []*joinedPart
	for _, stretch := range j.stretches {
		if stretch[0].hasFragments { // then it is alone in its stretch
			fragmented = append(fragmented, &stretch[0])
		}
	}
	if len(fragmented) < 2 {
		return nil
	}
	// latest has, for each datagram, the latest time of any earlier part that ends with a fragment of it.
	latest := map[dissect.Datagram]pcapio.Time{}
	for parts := range slices.Chunk(fragmented, maxPartsAtOnce) {
		ends := make([]partEnds, len(parts))
		if err := j.source.inParallel(ctx, len(parts), func(ctx context.Context, i int) error { return ends[i].read(ctx, j.source, parts[i]) }); err != nil {
			return err
		}
		for i, part := range parts {
			for _, datagram := range ends[i].leading {
				if before, isKnown := latest[datagram]; isKnown && part.facts.Earliest.Sub(before) <= split.MaxFragmentTime {
					return errNeedsPackets
				}
			}
			for _, datagram := range ends[i].trailing {
				if before, isKnown := latest[datagram]; !isKnown || part.facts.Latest.Compare(before) > 0 {
					latest[datagram] = part.facts.Latest
				}
			}
			if len(latest) > maxDatagrams {
				return errNeedsPackets
			}
		}
	}
	return nil
}

// partEnds has the datagram of each fragment that is within reach of an earlier part, and of a
// later one. It is the step that finds them, whether they are selected or not.
type partEnds struct {
	leading, trailing []dissect.Datagram
	// packets is how many the part has.
	packets uint64
	pieces  []dissect.Piece
}

func (e *partEnds) read(ctx context.Context, s *Source, part *joinedPart) error {
	e.packets = part.facts.Packets
	o := s.Options
	o.Selection, o.Continued = filter.Nothing(), true
	return s.readQuietly(ctx, []*open.Input{part.Input}, o, []split.Step{e})
}

func (e *partEnds) Apply(batch *session.Batch) {
	for i := range batch.Packets {
		packet, number := &batch.Packets[i], batch.Number(i)
		e.pieces = dissect.AppendPieces(e.pieces[:0], packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault)
		for _, piece := range e.pieces {
			if number < split.MaxFragmentPackets {
				e.leading = append(e.leading, piece.Datagram)
			}
			if number+split.MaxFragmentPackets >= e.packets {
				e.trailing = append(e.trailing, piece.Datagram)
			}
		}
	}
}
