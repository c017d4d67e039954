package repair

import (
	"context"
	"math/bits"
	"runtime"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

const (
	// unknownMemory is assumed for a source that has no method Memory.
	unknownMemory = 8 << 20
	// largeMemory is enough to be worth a garbage collection, so that the next input can reuse it.
	largeMemory = 8 << 20
	// maxLeftOpen is the most inputs that are left open from the survey on.
	maxLeftOpen = 16

	minBatchBytes, maxBatchBytes = 4 << 10, 256 << 10
	// buffersEach is about how many batches an open input holds.
	buffersEach = 5
)

// An inputBudget decides which inputs of a merge are read in place, within a limit on
// memory and descriptors. The others are copied to a spill.
type inputBudget struct {
	maxBytes, descriptors int
	inputs                int

	inPlace   map[*mergeInput]struct{}
	heldBytes int
	// finishedOne says that an input has been read to its end, and overlapped that
	// two have been open at the same time.
	finishedOne, overlapped bool
	spill                   *spill
}

func newInputBudget(budget, inputs int) inputBudget {
	const minDescriptors = 4
	return inputBudget{
		maxBytes: budget, descriptors: max(fsys.DescriptorLimit()/4, minDescriptors), inputs: inputs,
		inPlace: map[*mergeInput]struct{}{}, spill: newSpill("merging so many inputs that overlap in time", new(interfaceTable)),
	}
}

// batchBytes returns a batch size with which all inputs could be open at once.
func (b *inputBudget) batchBytes() int {
	share := min(max(b.maxBytes/buffersEach/b.inputs, minBatchBytes), maxBatchBytes)
	return 1 << (bits.Len(uint(share)) - 1)
}

// leanAllowance returns the allowance for an input that may be one of many open ones.
func (b *inputBudget) leanAllowance() Allowance {
	return Allowance{Lean: true, BatchBytes: b.batchBytes()}
}

func (b *inputBudget) open(ctx context.Context, in *mergeInput, a Allowance) (err error) {
	source, err := in.open(ctx, a)
	if err != nil {
		return err
	}
	file, ok := source.(interface{ Stream() bool })
	in.source = source
	in.stream = !ok || file.Stream()
	in.memory = unknownMemory
	if sized, ok := source.(interface{ Memory() int }); ok {
		in.memory = sized.Memory()
	}
	b.inPlace[in] = struct{}{}
	b.heldBytes += in.memory
	return nil
}

// mayStayOpen reports whether a surveyed input can stay open until the merge reaches it.
// It can if the budget would suffice for all inputs, were they of its size.
func (b *inputBudget) mayStayOpen(in *mergeInput) bool {
	return b.inputs <= min(maxLeftOpen, b.descriptors) && in.memory <= b.maxBytes/b.inputs
}

func (b *inputBudget) close(in *mergeInput) error {
	_, wasInPlace := b.inPlace[in]
	err := in.close()
	if !wasInPlace {
		return err
	}
	delete(b.inPlace, in)
	b.heldBytes -= in.memory
	b.finishedOne = b.finishedOne || in.started && in.ended == nil
	if in.memory >= largeMemory && b.overlapped {
		runtime.GC()
	}
	return err
}

// reopen opens an input after the survey, and spills inputs as the budget demands.
func (b *inputBudget) reopen(ctx context.Context, in *mergeInput) error {
	ctx = pcapio.WithPause(ctx, 0)
	// An input must be open to be spilled, so the budget may be exceeded by half for that time.
	for b.heldBytes+in.memory > b.maxBytes+b.maxBytes/2 && b.largest() != nil {
		b.spillInput(ctx, b.largest())
	}
	b.overlapped = b.overlapped || len(b.inPlace) > 0
	allowance := b.leanAllowance()
	if b.finishedOne && !b.overlapped { // rotated files come one at a time, and need not be lean
		allowance = Allowance{}
	}
	if err := b.open(ctx, in, allowance); err != nil {
		return err
	}
	if len(b.inPlace) > 1 && b.heldBytes > b.maxBytes || len(b.inPlace) > b.descriptors {
		b.spillInput(ctx, in)
	}
	return nil
}

// largest returns the open file that holds the most memory, or nil.
func (b *inputBudget) largest() (largest *mergeInput) {
	for in := range b.inPlace {
		if !in.stream && (largest == nil || in.memory > largest.memory) {
			largest = in
		}
	}
	return largest
}

// spillInput copies the rest of an input to the spill, closes it, and reads on from the
// copy.
func (b *inputBudget) spillInput(ctx context.Context, in *mergeInput) {
	start := b.spill.size
	var skipped uint64
	progress := in.progress
	end := pcapio.Guard(func() (err error) {
		for err == nil {
			switch {
			case in.atBlock():
				err = b.spill.addBlock(in.batch.Blocks[in.block])
				in.block++
			case in.atPacket():
				err = b.spill.addPacket(&in.cursor)
				in.packet++
			default:
				err = in.nextBatch(ctx)
				if err == nil {
					skipped += in.batch.Skipped
					progress = in.batch.Progress
				}
			}
		}
		return err
	})
	rest := b.spill.readerFrom(start, b.batchBytes())
	rest.skipped = skipped
	rest.progress = progress
	rest.end = end
	rest.closeErr = b.close(in)
	in.source = rest
}
