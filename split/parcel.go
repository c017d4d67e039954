package split

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A parcel is a window with the pipeline's own notes on it.
type parcel struct {
	session.Batch
	// ready receives the outcome of preparing the window.
	ready chan error
	// fragments lists the packets that are IP fragments.
	fragments []int
	// keyed is set if the packets were selected and grouped while preparing, and
	// dealt if the first step has been dealt them too.
	keyed, dealt bool
	unknown      unknownLinks
	// written is how many of its packets the account has counted as written.
	written uint64
	// lastPackets is how many packets it had when it was last used.
	lastPackets int
	// working counts the goroutines of a stage that have yet to finish with it.
	working sync.WaitGroup
	// digested is set if the window was keyed in parts, and has no Layers or Entries.
	digested bool
	// paused is set if the window is empty, and only says that the source has paused.
	paused bool
	// giant is set if the window is so large that it must go through alone.
	giant bool
	// users counts the stages and sinks that still hold the parcel.
	users atomic.Int32
	// bytes is set once a sink holds the packets' bytes past the parcel's end.
	bytes atomic.Pointer[byteLease]
	pool  *parcelPool
}

// holdsGiantRecord looks only at the last packet, since a source ends a batch
// once it is full.
func (p *parcel) holdsGiantRecord() bool {
	const giantBytes = 1 << 20
	return len(p.Packets) > 0 && len(p.Packets[len(p.Packets)-1].Record) > giantBytes ||
		slices.ContainsFunc(p.Blocks, func(block pcapio.Block) bool { return len(block.Bytes) > giantBytes })
}

// draw brings the room for packets into this core's cache. Otherwise the source,
// for which all readers wait, would have to fetch it line by line from another's.
func (p *parcel) draw() { clear(p.Packets[:min(p.lastPackets, cap(p.Packets))]) }

// release ends one user's hold. The last one gives the packets' bytes back.
func (p *parcel) release() {
	if p.users.Add(-1) == 0 {
		if p.giant { // or the slices would keep it from the garbage collector
			clear(p.Packets)
			clear(p.Blocks)
		}
		if lease := p.bytes.Swap(nil); lease != nil {
			lease.free, p.OnRelease = p.OnRelease, lease.release
		}
		p.lastPackets = len(p.Packets)
		p.Release()
		p.pool.put(p)
	}
}

// parcelPool reuses the parcel that was freed last, whose slices are the most
// likely to be in cache. It never blocks: the stages' queues bound its size.
type parcelPool struct {
	mu   sync.Mutex
	free []*parcel
}

func (pool *parcelPool) get() *parcel {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if len(pool.free) == 0 {
		fresh := spareParcels.Get().(*parcel)
		fresh.pool = pool
		*session.Attached[*parcel](&fresh.Batch, &parcelOwner) = fresh
		pool.free = append(pool.free, fresh)
	}
	p := pool.free[len(pool.free)-1]
	pool.free = pool.free[:len(pool.free)-1]
	p.users.Store(1)
	return p
}

func (pool *parcelPool) put(p *parcel) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.free = append(pool.free, p)
}

// spareParcels has those of runs that have ended. With many small inputs, making
// one for each would cost more than filling it.
var spareParcels = sync.Pool{New: func() any { return &parcel{ready: make(chan error, 1)} }}

// handOn leaves the free parcels to later runs, with nothing of this one in them.
func (pool *parcelPool) handOn() {
	const maxPackets = 256 // a run with more can afford its own
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for _, p := range pool.free {
		if cap(p.Packets) <= maxPackets {
			clear(p.Packets[:cap(p.Packets)])
			clear(p.Blocks[:cap(p.Blocks)])
			p.Batch.Detach()
			p.pool = nil
			spareParcels.Put(p)
		}
	}
	pool.free = nil
}
