package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// A plan has an outcome for each provisional row, of which only those of kept rows count.
type plan []outcome

// A splitter finds a split that does not leak: twins are never in two splits, and nor
// are the rows of one connection.
type splitter struct {
	*Builder
	traits
	twins groups
	// connections is set by findConnections, which purge needs.
	connections groups
	// sizes counts the rows of each class before any is left out for leaking.
	sizes []int
}

// split gives each kept row its split and counts the leaks, if the dataset is to be split.
func (b *Builder) split(ctx context.Context, twins groups) (_ *Leaks, err error) {
	if b.options.Shares == (Shares{}) {
		return nil, nil
	}
	s := &splitter{Builder: b, twins: b.amongKept(twins), sizes: b.classSizes()}
	s.traits, err = b.readTraits(ctx)
	if err != nil {
		return nil, err
	}
	var chosen plan
	if b.options.SplitBy == ByTime {
		chosen = s.byTime(ctx)
	} else {
		chosen = s.byUnits()
	}
	b.drop(ctx, leaking, "--split", func(row int, _ *record) bool { return chosen[row] == leaking })
	for row, r := range b.kept {
		r.outcome = chosen[row]
	}
	s.remarkOnShares(ctx, chosen)
	return &Leaks{Twins: s.testRowsTrainedOn(s.twins), Servers: s.testRowsTrainedOn(s.servers)}, nil
}

// byUnits keeps each unit in one split. It joins the units that share a twin or a
// session, and so keeps every row. But one common row can join nearly all clients or
// files. If the shares suffer from that, it is better to leave such rows out.
func (s *splitter) byUnits() plan {
	joined := slices.Clone(s.units)
	for row := range s.kept {
		joined.join(uint32(row), s.twins[row])
		joined.join(uint32(row), s.sessions[row])
	}
	whole := s.balance(joined)
	shortfall := s.shortfall(whole)
	if shortfall == 0 {
		return whole
	}
	s.findConnections(s.inOrderOfTime())
	purged := s.purge(s.balance(s.units))
	if s.shortfall(purged) < shortfall {
		return purged
	}
	return whole
}

// balance puts each group into one split, so that each class comes near the shares.
func (s *splitter) balance(g groups) plan {
	var members []member
	var units uint32
	numbers := make([]uint32, s.rows)
	for row, r := range s.kept {
		if first := g.first(uint32(row)); int(first) < row {
			numbers[row] = numbers[first]
		} else {
			numbers[row] = units
			units++
		}
		members = append(members, member{unit: numbers[row], class: r.class, rows: 1})
	}
	splits := balance(members, s.sizes, s.options.Shares, newRandom(s.options.Seed, forSplitting))
	p := make(plan, s.rows)
	for row := range s.kept {
		p[row] = train + outcome(splits[numbers[row]])
	}
	return p
}

// purge leaves out the rows that have a twin, or a row of their connection, in an earlier split.
func (s *splitter) purge(p plan) plan {
	for _, g := range []groups{s.connections, s.twins} {
		earliest := slices.Repeat([]outcome{leaking}, s.rows)
		for row := range s.kept {
			earliest[g[row]] = min(earliest[g[row]], p[row])
		}
		for row := range s.kept {
			if p[row] != earliest[g[row]] {
				p[row] = leaking
			}
		}
	}
	return p
}

// count returns the rows of each class in each split.
func (s *splitter) count(p plan) [][splitCount]int {
	counts := make([][splitCount]int, len(s.labels))
	for row, r := range s.kept {
		if p[row].isKept() {
			counts[r.class][p[row]-train]++
		}
	}
	return counts
}

// nearEnough is the part of its share that a split must have of a class, to count as served.
const nearEnough = 0.75

// missing returns by what part of its share a split's rows of a class fall short of nearEnough.
func missing(rows, size int, share float64) float64 {
	wanted := float64(float64(size) * share)
	return max(0, math.Floor(wanted*nearEnough)-float64(rows)) / max(wanted, 1)
}

// shortfall rates a plan. It is 0 if each split has near enough its share of each class,
// and counts most the classes that a split lacks.
func (s *splitter) shortfall(p plan) (sum float64) {
	for class, counts := range s.count(p) {
		for split, share := range s.options.Shares {
			sum += missing(counts[split], s.sizes[class], share)
		}
		sum += float64(s.lacking(uint32(class), counts))
	}
	return sum
}

// lacking counts the splits that have no row of a class, though it is large enough.
func (s *splitter) lacking(class uint32, counts [splitCount]int) (splits int) {
	for split, share := range s.options.Shares {
		if counts[split] == 0 && float64(s.sizes[class])*share >= 1 {
			splits++
		}
	}
	return splits
}

// testRowsTrainedOn counts the test rows whose group has a training row.
func (s *splitter) testRowsTrainedOn(g groups) (count int) {
	trained := make([]bool, s.rows)
	for row, r := range s.kept {
		trained[g[row]] = trained[g[row]] || r.outcome == train
	}
	for row, r := range s.kept {
		if r.outcome == test && trained[g[row]] {
			count++
		}
	}
	return count
}

// remarkOnShares warns of the classes that a split lacks, and tells of those that are far from the shares.
func (s *splitter) remarkOnShares(ctx context.Context, p plan) {
	var lacking, uneven []string
	for class, counts := range s.count(p) {
		size := counts[0] + counts[1] + counts[2]
		var lacks, isShort bool
		for split, share := range s.options.Shares {
			lacks = lacks || size > 0 && share > 0 && counts[split] == 0
			isShort = isShort || missing(counts[split], size, share) > 0
		}
		if lacks {
			lacking = append(lacking, s.nameOf(class))
		} else if isShort {
			uneven = append(uneven, fmt.Sprintf("%s %d/%d/%d", s.nameOf(class), counts[0], counts[1], counts[2]))
		}
	}
	slices.Sort(lacking)
	slices.Sort(uneven)
	cause := "too few sessions that differ"
	if unit := s.options.SplitBy; unit != bySession && unit != ByTime {
		cause = fmt.Sprintf("too few %ss for --split-by %[1]s, or too few rows that differ", unitNames()[unit])
	}
	if lacking != nil {
		notice.Warn(ctx, fmt.Sprintf("some split has no row of %s (%s), with %s; --unique with --min-per-class leaves out classes of few different rows",
			formatClasses(len(lacking)), units.ListSome(lacking), cause))
	}
	if uneven != nil {
		notice.Note(ctx, fmt.Sprintf("the split is far from its shares in %s (%s), with %s", formatClasses(len(uneven)), units.ListSome(uneven), cause))
	}
}
