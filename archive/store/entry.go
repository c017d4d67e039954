package store

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// An entry is what is known of an archive without opening it.
type entry struct {
	name
	size    int64
	packets uint64
	// These are the packets' times, in whole seconds.
	earliest, latest int64
	// recorded is when it was written, counted from the start of a recorder's run.
	// Only the pruner knows it.
	recorded time.Duration
	// hostsAt and hostBlocks locate its host filter, if it has one.
	hostsAt    int64
	hostBlocks uint32
	traits     traits
}

type traits uint32

// The traits. Those that the catalogue holds are frozen with its version.
const (
	// indexed says that the entry comes from the archive's index. If not, the
	// archive may hold anything.
	indexed traits = 1 << iota
	hasFragments
	// hasLoneFragments says that some later fragment has no first one in this archive.
	hasLoneFragments
	// hasPortless says that some session has no ports, so that a filter expression may keep it whatever its hosts are.
	hasPortless
	// hasMetadata says that it holds secrets, name records or custom blocks, which
	// bear on the packets of other archives.
	hasMetadata

	// unfinished says that it was still a part when the snapshot was taken.
	unfinished
	// live says that a recorder was writing that part.
	live

	// endsInLoss says that packets are missing after it, or in it: its recorder
	// was killed, or its source was damaged.
	endsInLoss
)

func (e *entry) has(t traits) bool { return e.traits&t != 0 }

// unknownEntry is that of an archive without a usable index.
func unknownEntry(n name, size int64) entry {
	return entry{
		name: n, size: size, earliest: math.MinInt64, latest: math.MaxInt64,
		traits: hasFragments | hasLoneFragments | hasPortless | hasMetadata,
	}
}

// withIndex calls use if a sealed archive has a usable index, and returns the archive's size.
func withIndex(ctx context.Context, path string, use func(*archive.Index)) (size int64, err error) {
	in, err := pcapio.OpenFile(path)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	if is, _ := archive.Is(ctx, in); is {
		if ix, _ := archive.OpenIndex(ctx, in); ix != nil { // reading the packets says what is wrong with it
			use(ix)
		}
	}
	return in.Size(), nil
}

// describe reads a sealed archive's index. It fills hosts too, unless that is nil.
func describe(ctx context.Context, path string, n name, hosts *hostFilter) (entry, error) {
	e := unknownEntry(n, 0)
	size, err := withIndex(ctx, path, func(ix *archive.Index) {
		summary, err := ix.Summary()
		if err != nil {
			return
		}
		e = entry{name: n, packets: summary.Packets, earliest: summary.First.Seconds, latest: summary.Last.Seconds, traits: indexed}
		for trait, has := range map[traits]bool{
			hasFragments: ix.HasFragments() || ix.HidesFragments(), hasLoneFragments: ix.Facts().LoneFragments, hasPortless: ix.HasPortless(),
			hasMetadata: summary.Pcapng && holdsMetadata(ctx, path), endsInLoss: ix.Origin&archive.FromDamaged != 0,
		} {
			if has {
				e.traits |= trait
			}
		}
		if hosts != nil {
			hosts.fill(ix.Index)
		}
	})
	e.size = size
	return e, err
}

// holdsMetadata reports whether an archive has a block that isMetadata, or cannot be read.
func holdsMetadata(ctx context.Context, path string) bool {
	in, err := pcapio.OpenFile(path)
	if err != nil {
		return true
	}
	capture, err := archive.OpenArchive(notice.With(ctx, nil), in, archive.Query{Selection: filter.Nothing(), Threads: 1, Lean: true})
	if err != nil {
		return true
	}
	defer capture.Close()
	var batch pcapio.Batch
	defer batch.Release()
	for ; ; batch.Release() {
		if err := capture.Next(ctx, &batch); err != nil {
			return !errors.Is(err, io.EOF)
		}
		if slices.ContainsFunc(batch.Blocks, isMetadata) {
			return true
		}
	}
}

// isMetadata reports whether a block may bear on the packets of other archives.
func isMetadata(block pcapio.Block) bool {
	return !declares(&block) && block.Type != pcapio.StatisticsBlock
}

// declares reports whether a block is a file header, a section header or an interface.
func declares(block *pcapio.Block) bool {
	return block.Type == pcapio.SectionBlock || block.Type == pcapio.InterfaceBlock
}
