package dataset

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/notice"
)

// A Choice says which rows are kept, and how they are split.
type Choice struct {
	DropEmpty, Unique        bool
	MinPerClass, MaxPerClass uint64
	Shares                   Shares
	SplitBy                  Unit
	Seed                     uint64
}

// A random gives random numbers that are the same on every machine and in every release.
type random struct{ *rand.PCG }

// Each use of the seed has its own stream of numbers.
const (
	forSampling = iota + 1
	forSplitting
)

func newRandom(seed, use uint64) random { return random{rand.NewPCG(seed, use)} }

// below returns a number from 0 to limit-1.
func (r random) below(limit int) int {
	high, _ := bits.Mul64(r.Uint64(), uint64(limit))
	return int(high)
}

// choose leaves out the rows that the options refuse. If --unique or --split
// needs them, it returns the twins: for each row, the first one with the same bytes.
func (b *Builder) choose(ctx context.Context) (twins groups, err error) {
	c := &b.options.Choice
	if c.DropEmpty {
		b.drop(ctx, allPadding, "--drop-empty", func(_ int, r *record) bool { return r.empty })
	}
	if c.Unique || c.Shares != (Shares{}) {
		twins, err = b.findTwins(ctx)
		if err != nil {
			return nil, err
		}
	}
	if c.Unique {
		b.drop(ctx, repeated, "--unique", func(row int, _ *record) bool { return int(twins[row]) != row })
	}
	if c.MinPerClass > 0 {
		sizes := b.classSizes()
		b.drop(ctx, smallClass, "--min-per-class", func(_ int, r *record) bool { return uint64(sizes[r.class]) < c.MinPerClass })
	}
	if c.MaxPerClass > 0 {
		// Each row is kept with the chance that makes all samples of its class equally likely.
		left := b.classSizes()
		taken := make([]uint64, len(b.labels))
		rng := newRandom(c.Seed, forSampling)
		b.drop(ctx, largeClass, "--max-per-class", func(_ int, r *record) bool {
			keep := uint64(rng.below(left[r.class])) < c.MaxPerClass-taken[r.class]
			left[r.class]--
			if keep {
				taken[r.class]++
			}
			return !keep
		})
	}
	return twins, nil
}

// drop leaves out the rows that an option refuses, and tells of the classes that this empties.
func (b *Builder) drop(ctx context.Context, why outcome, option string, refuses func(int, *record) bool) {
	before := b.classSizes()
	for row, r := range b.kept {
		if refuses(row, r) {
			r.outcome = why
		}
	}
	var emptied []string
	after := b.classSizes()
	for class := range b.labels {
		if before[class] > 0 && after[class] == 0 {
			emptied = append(emptied, b.nameOf(class))
		}
	}
	slices.Sort(emptied)
	if emptied == nil {
		return
	}
	message := fmt.Sprintf("%s leaves no row of %s: %s", option, formatClasses(len(emptied)), units.ListSome(emptied))
	if why == smallClass && slices.Max(after) > 0 {
		notice.Note(ctx, message)
	} else {
		notice.Warn(ctx, message)
	}
}

func (b *Builder) classSizes() []int {
	sizes := make([]int, len(b.labels))
	for _, r := range b.kept {
		sizes[r.class]++
	}
	return sizes
}

// findTwins returns for each kept row the first one with the same bytes. It compares
// 128 bits of hash, so that no two among billions of rows are confused.
func (b *Builder) findTwins(ctx context.Context) (groups, error) {
	type digest struct {
		high, low uint64
		row       uint32
	}
	digests := make([]digest, 0, b.rows)
	shape := b.content.row()
	in := bufio.NewReaderSize(io.NewSectionReader(b.out.parts[xFile], shape.offset(0), shape.offset(b.rows)-shape.offset(0)), blockSize)
	var high, low xxhash.Digest
	for row := range b.rows {
		high.ResetWithSeed(1)
		low.ResetWithSeed(2)
		isKept := b.record(row).outcome.isKept()
		err := eachPiece(in, shape.size(), func(piece []byte) {
			if isKept {
				_, _ = high.Write(piece) // a hash never fails
				_, _ = low.Write(piece)
			}
		})
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return nil, err
		}
		if isKept {
			digests = append(digests, digest{high.Sum64(), low.Sum64(), uint32(row)})
		}
	}
	slices.SortFunc(digests, func(a, b digest) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(a.row, b.row))
	})
	twins := make(groups, b.rows)
	for i, d := range digests {
		twins[d.row] = d.row
		if i > 0 && d.high == digests[i-1].high && d.low == digests[i-1].low {
			twins[d.row] = twins[digests[i-1].row]
		}
	}
	return twins, nil
}
