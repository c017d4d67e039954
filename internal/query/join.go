package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// A join makes one session table of those of several parts. It must know the order in
// which a scan would meet the sessions. A store's archives are read one after the other.
// The inputs of a merge must follow each other in time, or else each be in time order.
type join struct {
	source    *Source
	selection filter.Selection
	needs     report.Needs
	// parts are those of the source that may bear on the selection, by position.
	parts []joinedPart
	// stretches has the ones with packets in the order of reading. Those that overlap in time share one.
	stretches [][]joinedPart

	// numbers gives each selected session its row in sessions.
	numbers  session.Numberer
	sessions session.Column[joinedSession]
	// byID has those rows in order of ID.
	byID []session.Row
	// names is nil until findNames.
	names *joinedNames
}

type joinedPart struct {
	*open.Input
	// position is its place among the source's parts.
	position     uint32
	facts        index.Facts
	hasFragments bool
	hasSelected  bool
	// mayHaveFTP is set only if the join needs to know.
	mayHaveFTP bool
}

// A place says where in its stretch a packet is read.
type place struct {
	time pcapio.Time
	// position is that of the part, and id the ID there of the packet's session.
	position, id uint32
}

func (a place) compare(b place) int {
	return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.position, b.position), cmp.Compare(a.id, b.id))
}

// placeOf returns that of the first packet of a part's session. It leaves out the time where
// the part is alone, since the part's own order then holds even if time runs backwards.
func placeOf(stretch []joinedPart, part *joinedPart, id uint64, first pcapio.Time) place {
	if len(stretch) == 1 {
		first = pcapio.Time{}
	}
	return place{first, part.position, uint32(id)}
}

type joinedSession struct {
	index.Session
	// stretch and start say where the first packet is.
	stretch int32
	start   place
	// namesSpan says that other parts than the one with that packet may bear on its names.
	namesSpan bool
}

func (s *Source) joinIndexes(ctx context.Context, selection filter.Selection, needs report.Needs) (*join, error) {
	isStore := func(in *open.Input) bool { return in.Store() != nil }
	if len(selection.IDs) > 0 || len(s.Inputs) > 1 && slices.ContainsFunc(s.Inputs, isStore) {
		return nil, errNeedsPackets
	}
	j := &join{source: s, selection: selection, needs: needs}
	for _, stage := range [...]func(context.Context) error{j.findParts, j.uniteCutDatagrams, j.collect, j.assignIDs} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// findParts opens every index, on all cores.
func (j *join) findParts(ctx context.Context) error {
	var relevant filter.Selection // any part may have sessions that take IDs
	if j.source.lacksIDs() {
		relevant = j.selection
	}
	inputs := j.source.parts(relevant)
	j.parts = make([]joinedPart, len(inputs))
	err := j.source.inParallel(ctx, len(inputs), func(ctx context.Context, i int) error {
		j.parts[i].Input = inputs[i]
		return j.inspect(ctx, &j.parts[i])
	})
	if err != nil {
		return err
	}
	return j.arrange()
}

func (j *join) inspect(ctx context.Context, part *joinedPart) error {
	return j.source.withIndex(ctx, part.Input, func(ix *archive.Index) error {
		if ix.Cut() != nil {
			return errNeedsPackets // a scan reports the cut
		}
		part.facts, part.hasFragments = ix.Facts(), ix.HasFragments()
		if j.needs&report.NeedsFTP != 0 {
			part.mayHaveFTP = mayHaveFTP(ix)
		}
		rows, err := indexRows(ix, j.selection, nil, nil)
		if err != nil {
			return err
		}
		for _, err := range rows {
			part.hasSelected = true
			return err
		}
		return nil
	})
}

// arrange makes the stretches. It refuses parts that overlap unless a packet's time alone says where it goes.
func (j *join) arrange() error {
	for i := range j.parts {
		j.parts[i].position = uint32(i)
	}
	parts := slices.DeleteFunc(slices.Clone(j.parts), func(part joinedPart) bool { return part.facts.Packets == 0 })
	if j.source.store() != nil {
		j.stretches = slices.Collect(slices.Chunk(parts, 1))
		return nil
	}
	slices.SortStableFunc(parts, func(a, b joinedPart) int { return a.facts.Earliest.Compare(b.facts.Earliest) })
	var end place // of the last stretch
	for i, part := range parts {
		first := place{time: part.facts.Earliest, position: part.position}
		last := place{time: part.facts.Latest, position: part.position}
		if i == 0 || first.compare(end) > 0 {
			j.stretches = append(j.stretches, nil)
			end = last
		} else if last.compare(end) > 0 {
			end = last
		}
		stretch := &j.stretches[len(j.stretches)-1]
		*stretch = append(*stretch, part)
	}
	isUnordered := func(part joinedPart) bool { return part.facts.RunsBackwards || part.hasFragments }
	for _, stretch := range j.stretches {
		if len(stretch) > 1 && slices.ContainsFunc(stretch, isUnordered) {
			return errNeedsPackets
		}
	}
	return nil
}

// hasPart reports whether some part passes a test.
func (j *join) hasPart(test func(joinedPart) bool) bool {
	return slices.ContainsFunc(j.stretches, func(stretch []joinedPart) bool { return slices.ContainsFunc(stretch, test) })
}

// collect adds up the selected sessions of all parts.
func (j *join) collect(ctx context.Context) error {
	for number, stretch := range j.stretches {
		for i := range stretch {
			part := &stretch[i]
			if !part.hasSelected {
				continue
			}
			err := j.source.withIndex(ctx, part.Input, func(ix *archive.Index) error {
				return eachRow(ix, j.selection, nil, func(row *report.Row) {
					j.add(joinedSession{Session: row.Session, stretch: int32(number), start: placeOf(stretch, part, row.ID, row.First)})
				})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// add takes one part's share of a session.
func (j *join) add(share joinedSession) {
	number, isNew := j.numbers.Number(&share.Flow)
	s := j.sessions.At(number)
	if isNew {
		*s = share
		return
	}
	// The share with the first packet says which end is the client.
	if share.stretch == s.stretch && share.start.compare(s.start) < 0 {
		*s, share = share, *s
	}
	if share.Flow != s.Flow {
		share.ToServer, share.ToClient = share.ToClient, share.ToServer
		share.Progress = share.Progress.Reversed()
	}
	if share.First.Compare(s.First) < 0 {
		s.First = share.First
	}
	if share.Last.Compare(s.Last) > 0 {
		s.Last = share.Last
	}
	s.ToServer.Add(share.ToServer)
	s.ToClient.Add(share.ToClient)
	s.TCPFlags |= share.TCPFlags
	s.namesSpan = s.namesSpan || share.namesSpan || share.stretch == s.stretch || !s.Progress.Ignores(share.Progress)
}

func (j *join) rows(origins []report.Origin) report.Rows {
	return func(yield func(report.Row, error) bool) {
		for _, number := range j.byID {
			s := j.sessions.At(number)
			row := report.Row{Session: s.Session}
			if j.names != nil {
				row.Names = *j.names.of.At(number)
			}
			switch {
			case origins == nil:
			case j.source.store() != nil:
				row.Origin = &origins[0]
			default:
				row.Origin = &origins[s.start.position]
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// session returns the selected session that has a flow. It may be called concurrently.
func (j *join) session(flow *dissect.Flow) *joinedSession {
	number, _ := j.numbers.Find(flow)
	return j.sessions.Known(number)
}
