package repair

import (
	"context"
	"math/bits"
	"runtime"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

const (
	// unknownMemory is what a source that does not say is taken to hold.
	unknownMemory = 8 << 20
	// largeMemory is worth a collection, so that the next input can have it.
	largeMemory = 8 << 20
	// maxKept is the most inputs that are left open from the survey on.
	maxKept = 16

	minBatchBytes, maxBatchBytes = 4 << 10, 256 << 10
	// buffersEach is about how many batches an open input holds.
	buffersEach = 5
)

// A room decides which inputs of a merge are read in place, within a budget of
// memory and descriptors. The others are copied to a shelf.
type room struct {
	budget, descriptors int
	inputs              int

	inPlace map[*member]struct{}
	held    int
	// inTurn says that an input has been read to its end, and overlapped that one
	// has begun while another was being read.
	inTurn, overlapped bool
	shelf              *shelf
}

func newRoom(budget, inputs int) room {
	const minDescriptors = 4
	return room{
		budget: budget, descriptors: max(fsys.DescriptorLimit()/4, minDescriptors), inputs: inputs,
		inPlace: map[*member]struct{}{}, shelf: newShelf("merging so many inputs that overlap in time", new(interfaceTable)),
	}
}

// share returns a size of batch with which all inputs could be open at once.
func (r *room) share() int {
	share := min(max(r.budget/buffersEach/r.inputs, minBatchBytes), maxBatchBytes)
	return 1 << (bits.Len(uint(share)) - 1)
}

// glance returns the allowance for the survey.
func (r *room) glance() Allowance { return Allowance{Lean: true, BatchBytes: r.share()} }

func (r *room) open(ctx context.Context, c *member, a Allowance) (err error) {
	source, err := c.open(ctx, a)
	if err != nil {
		return err
	}
	file, told := source.(interface{ Stream() bool })
	c.source, c.stream, c.memory = source, !told || file.Stream(), unknownMemory
	if sized, told := source.(interface{ Memory() int }); told {
		c.memory = sized.Memory()
	}
	r.inPlace[c] = struct{}{}
	r.held += c.memory
	return nil
}

// mayKeep reports whether an open input can wait for its time as it is. Those
// that may be opened later are left as much room as if they were of its size.
func (r *room) mayKeep(c *member) bool {
	return r.inputs <= min(maxKept, r.descriptors) && c.memory <= r.budget/r.inputs
}

func (r *room) close(c *member) error {
	_, wasInPlace := r.inPlace[c]
	err := c.close()
	if !wasInPlace {
		return err
	}
	delete(r.inPlace, c)
	r.held -= c.memory
	r.inTurn = r.inTurn || c.started && c.ended == nil
	if c.memory >= largeMemory && r.overlapped {
		runtime.GC()
	}
	return err
}

// admit opens an input for the merge proper.
func (r *room) admit(ctx context.Context, c *member) error {
	ctx = pcapio.WithPause(ctx, 0)
	// While it is copied, an input may go beyond the budget, but not far.
	for r.held+c.memory > r.budget+r.budget/2 && r.largest() != nil {
		r.shelve(ctx, r.largest())
	}
	r.overlapped = r.overlapped || len(r.inPlace) > 0
	allowance := r.glance()
	if r.inTurn && !r.overlapped { // rotated files are read as fast as one
		allowance = Allowance{}
	}
	if err := r.open(ctx, c, allowance); err != nil {
		return err
	}
	if len(r.inPlace) > 1 && r.held > r.budget || len(r.inPlace) > r.descriptors {
		r.shelve(ctx, c)
	}
	return nil
}

// largest returns the file in place that holds the most, or nil.
func (r *room) largest() (largest *member) {
	for c := range r.inPlace {
		if !c.stream && (largest == nil || c.memory > largest.memory) {
			largest = c
		}
	}
	return largest
}

// shelve copies the rest of an input, closes it, and lets the copy stand in for it.
func (r *room) shelve(ctx context.Context, c *member) {
	start := r.shelf.size
	var skipped uint64
	progress := c.progress
	end := pcapio.Guard(func() (err error) {
		for err == nil {
			switch {
			case c.atBlock():
				err = r.shelf.addBlock(c.batch.Blocks[c.block])
				c.block++
			case c.atPacket():
				err = r.shelf.addPacket(&c.cursor)
				c.packet++
			default:
				if err = c.nextBatch(ctx); err == nil {
					skipped, progress = skipped+c.batch.Skipped, c.batch.Progress
				}
			}
		}
		return err
	})
	rest := r.shelf.since(start, r.share())
	rest.skipped, rest.progress, rest.end, rest.closing = skipped, progress, end, r.close(c)
	c.source = rest
}
