package split

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A batch is a session.Batch with the pipeline's own state for it.
type batch struct {
	session.Batch
	// prepared receives the outcome of pipeline.prepare.
	prepared chan error
	// paused says that the batch is empty, and only tells that the source has paused.
	paused bool
	// oversized says that it has so large a record that no other batch may be under way with it.
	oversized bool
	// keyed says that its packets have been selected and given their entries.
	keyed bool
	// digested says that this was done by prepareDigest, so it has no Layers or Entries.
	digested bool
	// partitioned says that the next sharded step has had its Partition called already.
	partitioned bool

	// fragments lists the packets that are IP fragments, and innerFragments those that are in the batch's filter.Inner.
	fragments, innerFragments fragmentList
	// waitingFragments is how many of them wait for their first fragment, and waitingSince when they began to.
	waitingFragments int
	waitingSince     time.Time
	unknownLinks     unknownLinks
	// written is how many of its packets the account has counted as written.
	written uint64

	// working counts the goroutines of a stage that have yet to finish with it.
	working sync.WaitGroup
	// users counts the stages and sinks that still hold it.
	users atomic.Int32
	// heldBytes is set once a sink holds the packets' bytes for longer than the batch.
	heldBytes atomic.Pointer[sharedBytes]
	pool      *batchPool
	// lastPackets is how many packets it had when it was last used.
	lastPackets int
}

func (b *batch) hasFragments() bool { return !b.fragments.isEmpty() || !b.innerFragments.isEmpty() }

// hasOversizedRecord need only look at the last packet, since a source ends a batch once it is full.
func (b *batch) hasOversizedRecord() bool {
	const maxBytes = 1 << 20
	if len(b.Packets) > 0 && len(b.Packets[len(b.Packets)-1].Record) > maxBytes {
		return true
	}
	return slices.ContainsFunc(b.Blocks, func(block pcapio.Block) bool { return len(block.Bytes) > maxBytes })
}

// warm brings the slice of packets into this core's cache. Otherwise the source would
// fetch it line by line from another core, while all other readers wait for the source.
func (b *batch) warm() { clear(b.Packets[:min(b.lastPackets, cap(b.Packets))]) }

// release ends one user's hold. The last one gives the packets' bytes back to the source.
func (b *batch) release() {
	if b.users.Add(-1) != 0 {
		return
	}
	if b.oversized { // or the slices would keep the record from the garbage collector
		clear(b.Packets)
		clear(b.Blocks)
	}
	if held := b.heldBytes.Swap(nil); held != nil {
		held.free = b.OnRelease
		b.OnRelease = held.release
	}
	b.lastPackets = len(b.Packets)
	b.Release()
	b.pool.put(b)
}

// A batchPool reuses the batch that was freed last, whose slices are the most
// likely to be in cache. It never blocks: the stages' queues bound its size.
type batchPool struct {
	mu   sync.Mutex
	free []*batch
}

// spareBatches has the batches of runs that have ended. With many small inputs, making
// one for each would cost more than filling it.
var spareBatches = sync.Pool{New: func() any { return &batch{prepared: make(chan error, 1)} }}

// get returns a batch with one user.
func (pool *batchPool) get() *batch {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	var b *batch
	if last := len(pool.free) - 1; last >= 0 {
		b = pool.free[last]
		pool.free = pool.free[:last]
	} else {
		b = spareBatches.Get().(*batch)
		b.pool = pool
		*session.Attached[*batch](&b.Batch, &batchOwner) = b
	}
	b.users.Store(1)
	return b
}

func (pool *batchPool) put(b *batch) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.free = append(pool.free, b)
}

// close clears the small batches of all that points into this run, and leaves them to later runs.
func (pool *batchPool) close() {
	const maxPackets = 256 // a run with larger batches can afford to make its own
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for _, b := range pool.free {
		if cap(b.Packets) <= maxPackets {
			clear(b.Packets[:cap(b.Packets)])
			clear(b.Blocks[:cap(b.Blocks)])
			b.Detach()
			b.pool = nil
			spareBatches.Put(b)
		}
	}
	pool.free = nil
}
