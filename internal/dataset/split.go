package dataset

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
)

// Shares are those of the training, validation and test rows. They add up to 1, or all are 0.
type Shares [splitCount]float64

const splitCount = 3

func (s Shares) of(split outcome) float64 { return s[split-train] }

// ParseShares reads percentages, as in 80/10/10, or 80/20 for no validation rows. Fractions of 1 will do too.
func ParseShares(text string) (s Shares, err error) {
	parts := strings.Split(strings.ReplaceAll(text, ",", "/"), "/")
	if len(parts) == 2 {
		parts = []string{parts[0], "0", parts[1]}
	}
	var sum float64
	for i := 0; len(parts) == splitCount && i < splitCount; i++ {
		s[i], err = strconv.ParseFloat(strings.Trim(parts[i], " %"), 64)
		if err != nil || s[i] < 0 {
			s[i] = math.NaN()
		}
		sum += s[i]
	}
	addsUp := math.Abs(sum-100) < 1e-6 || math.Abs(sum-1) < 1e-8
	if !addsUp {
		return Shares{}, fmt.Errorf("%q will not do: write the percentages of training, validation and test rows, which add up to 100, such as 80/10/10", text)
	}
	return Shares{s[0] / sum, s[1] / sum, s[2] / sum}, nil
}

// A Unit is a kind of group of rows, such as those of one client, that stays in one split.
type Unit uint8

// The units.
const (
	bySession Unit = iota
	byClient
	byServer
	byInput
)

func unitNames() []string { return []string{"session", "client", "server", "file"} }

// ParseUnit reads a unit's name.
func ParseUnit(text string) (Unit, error) {
	chosen, err := units.Choose(text, unitNames()...)
	return Unit(chosen), err
}

// A numbering gives each text a number, in order of first appearance. It keeps
// only hashes: two units that are taken for one merely stay in one split.
type numbering map[uint64]uint32

func (n numbering) of(hash uint64) uint32 {
	number, known := n[hash]
	if !known {
		number = uint32(len(n))
		n[hash] = number
	}
	return number
}

// split gives each kept row its split and counts the leaks, if the dataset is to be split.
func (b *Builder) split(ctx context.Context, twins []uint32) (*Leaks, error) {
	c := &b.options.Choice
	if c.Shares == (Shares{}) {
		return nil, nil
	}
	members, servers, err := b.readUnits(ctx)
	if err != nil {
		return nil, err
	}
	splits := balance(slices.Clone(members), b.classSizes(), c.Shares, newRandom(c.Seed, forSplitting))
	trainedTwins, trainedServers := make([]bool, b.rows), make([]bool, len(members))
	next := 0 // the index in members and servers, which have only the kept rows
	for row, r := range b.kept {
		r.outcome = train + outcome(splits[members[next].unit])
		if r.outcome == train && twins != nil {
			trainedTwins[twins[row]], trainedServers[servers[next]] = true, true
		}
		next++
	}
	leaks := new(Leaks)
	next = 0
	for row, r := range b.kept {
		if r.outcome == test && trainedTwins[twins[row]] {
			leaks.Twins++
		}
		if r.outcome == test && trainedServers[servers[next]] {
			leaks.Servers++
		}
		next++
	}
	return leaks, nil
}

// readUnits returns the unit and the server of each kept row.
func (b *Builder) readUnits(ctx context.Context) (members []member, servers []uint32, err error) {
	table := csv.NewReader(b.readTable())
	heading, err := table.Read()
	if err != nil {
		return nil, nil, err
	}
	inputColumn := slices.Index(heading, "input")
	unitNumbers, serverNumbers := numbering{}, numbering{}
	table.ReuseRecord = true
	for row := range b.rows {
		r := b.record(row)
		if r.outcome == unlabelled {
			continue
		}
		cells, err := table.Read()
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return nil, nil, err
		}
		if r.outcome.isKept() {
			members = append(members, member{unit: unitNumbers.of(b.unitOf(cells, cells[inputColumn])), class: r.class, rows: 1})
			servers = append(servers, serverNumbers.of(xxhash.Sum64String(cells[serverColumn])))
		}
	}
	return members, servers, nil
}

// unitOf returns a hash of a row's unit.
func (b *Builder) unitOf(cells []string, input string) uint64 {
	switch b.options.SplitBy {
	case byClient:
		return xxhash.Sum64String(cells[clientColumn])
	case byServer:
		return xxhash.Sum64String(cells[serverColumn])
	case byInput:
		return xxhash.Sum64String(input)
	}
	// The parts of a session under --idle share its id, and so its split.
	id, _ := strconv.ParseUint(cells[idColumn], 10, 64)
	if b.content.Merged {
		return id
	}
	return xxhash.Sum64String(input) + id
}

// remarkOnSplits warns of the classes that a split should have and lacks.
func (b *Builder) remarkOnSplits(ctx context.Context, d *Description) {
	c := &b.options.Choice
	var lacking []string
	for _, class := range d.Classes {
		for split := train; split <= test; split++ {
			if c.Shares.of(split) > 0 && d.RowsBySplit[split.String()][class] == 0 {
				lacking = append(lacking, class)
				break
			}
		}
	}
	if lacking == nil {
		return
	}
	cause := "too few sessions; --min-per-class leaves such classes out"
	if c.SplitBy != bySession {
		cause = fmt.Sprintf("too few %ss for --split-by %[1]s", unitNames()[c.SplitBy])
	}
	notice.Warn(ctx, fmt.Sprintf("some split has no row of %s (%s), with %s", formatClasses(len(lacking)), listSome(lacking), cause))
}
