package edit

import (
	"sync"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

// A freeList keeps values for reuse, and is safe for concurrent use. Unlike a
// sync.Pool it loses none to the garbage collector, so their caches stay warm.
type freeList[T any] struct {
	mutex sync.Mutex
	free  []*T
}

func (l *freeList[T]) take(fresh func() *T) *T {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	last := len(l.free) - 1
	if last < 0 {
		return fresh()
	}
	value := l.free[last]
	l.free = l.free[:last]
	return value
}

func (l *freeList[T]) put(value *T) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.free = append(l.free, value)
}

// An arena holds the copies of one batch's packets.
type arena struct {
	records []byte
	// releaseSource is the batch's earlier OnRelease. Release takes its place, and is
	// kept so that no closure is allocated for each batch.
	releaseSource, release func()
}

type arenas struct{ freeList[arena] }

// attachTo returns an empty arena, which is recycled when the batch is released.
func (a *arenas) attachTo(batch *session.Batch) *arena {
	attached := a.take(func() *arena {
		fresh := new(arena)
		fresh.release = func() { a.recycle(fresh) }
		return fresh
	})
	attached.releaseSource = batch.OnRelease
	batch.OnRelease = attached.release
	return attached
}

// recycle runs when a batch is released, on any goroutine.
func (a *arenas) recycle(used *arena) {
	if used.releaseSource != nil {
		used.releaseSource()
	}
	used.records, used.releaseSource = used.records[:0], nil
	a.put(used)
}

// A bareCopier copies packets without their comments and hashes, for one goroutine.
type bareCopier struct {
	bare *pcapio.MetadataStripper
	// recent caches the bare copies of interfaces.
	recent [8]struct{ original, bare *pcapio.Interface }
}

// replace appends a bare copy of the packet to records, and points the packet at it.
func (c *bareCopier) replace(records []byte, packet *pcapio.Packet) []byte {
	recent := &c.recent[packet.Interface.Index%uint32(len(c.recent))]
	if recent.original != packet.Interface {
		recent.original, recent.bare = packet.Interface, c.bare.Interface(packet.Interface)
	}
	start := len(records)
	records = pcapio.AppendStripped(records, *packet)
	packet.Record, packet.Interface = records[start:], recent.bare
	return records
}
