package query

import (
	"context"

	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// maxDatagrams bounds the memory of checkFragments. With more, the packets are read for the rows.
const maxDatagrams = 1 << 18

// checkFragments makes sure that no fragment can belong to a datagram of another
// part. If one does, the indexes have counted it for another session than a scan would.
// It reads only the chunks that hold fragments.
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
	// latest has, for each datagram, the latest time of any earlier part that has a fragment of it.
	latest := map[dissect.Datagram]pcapio.Time{}
	for _, part := range fragmented {
		datagrams, err := j.source.datagramsOf(ctx, part.Input)
		if err != nil {
			return err
		}
		for datagram := range datagrams {
			before, isKnown := latest[datagram]
			if isKnown && part.facts.Earliest.Sub(before) <= split.MaxFragmentTime || len(latest) >= maxDatagrams {
				return errNeedsPackets
			}
			latest[datagram] = part.facts.Latest
		}
	}
	return nil
}

// datagramsOf returns the datagrams of which a part has fragments.
func (s *Source) datagramsOf(ctx context.Context, part *open.Input) (map[dissect.Datagram]struct{}, error) {
	o := s.Options
	o.Selection, o.Fragments = filter.Nothing(), true
	finder := &datagramFinder{datagrams: map[dissect.Datagram]struct{}{}}
	err := s.readQuietly(ctx, []*open.Input{part}, o, []split.Step{finder})
	return finder.datagrams, err
}

// A datagramFinder is the step that notes the datagram of each fragment, selected or not.
type datagramFinder struct {
	datagrams map[dissect.Datagram]struct{}
	pieces    []dissect.Piece
}

func (f *datagramFinder) Apply(batch *session.Batch) {
	for i := 0; i < len(batch.Packets) && len(f.datagrams) <= maxDatagrams; i++ {
		packet := &batch.Packets[i]
		f.pieces = dissect.AppendPieces(f.pieces[:0], packet.Interface.LinkType, packet.Frame(), dissect.TunnelDefault)
		for _, piece := range f.pieces {
			f.datagrams[piece.Datagram] = struct{}{}
		}
	}
}
