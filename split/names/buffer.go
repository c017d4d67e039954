package names

import (
	"container/list"
	"slices"

	"github.com/capsplit/capsplit/internal/tlswire"
)

// A buffer keeps the parts of one unfinished message.
type buffer struct {
	data []byte
	// parts says where data belongs, for a message whose parts come in any order.
	parts []part
	// messageID tells the message from the next. It is a QUIC connection ID, or that of a DTLS fragment.
	messageID []byte
	// records frames a TLS hello.
	records tlswire.RecordStream
	// http2 is set for as long as a direction is followed through its frames.
	http2 *http2Requests

	// charged is what the buffer counts for in buffers.used.
	charged int
	// age is its place in buffers.byAge, once it has been charged.
	age *list.Element
	// id is 0 in a free slot.
	id bufferID
}

// A part is data[at:at+size], which lies at offset in its message.
type part struct{ offset, at, size uint32 }

// place adds a part of the message, unless it brings nothing new or the message is too large.
func (b *buffer) place(offset int, data []byte) {
	const maxParts = 1024
	end := offset + len(data)
	isFull := len(b.data)+len(data) > 2*tlswire.MaxHello || len(b.parts) == maxParts
	if len(data) == 0 || end > tlswire.MaxHello || isFull {
		return
	}
	i := len(b.parts)
	for i > 0 && int(b.parts[i-1].offset) > offset {
		i--
	}
	if i > 0 && int(b.parts[i-1].offset+b.parts[i-1].size) >= end {
		return
	}
	b.parts = slices.Insert(b.parts, i, part{uint32(offset), uint32(len(b.data)), uint32(len(data))})
	b.data = append(b.data, data...)
}

// contiguousPrefix returns the message up to its first hole, in the memory of dst.
func (b *buffer) contiguousPrefix(dst []byte) []byte {
	dst = dst[:0]
	for _, p := range b.parts {
		repeated := len(dst) - int(p.offset)
		if repeated < 0 {
			break
		}
		if repeated < int(p.size) {
			dst = append(dst, b.data[int(p.at)+repeated:p.at+p.size]...)
		}
	}
	return dst
}

// A bufferID names a buffer, or none if it is 0. The low bits are its slot, counted
// from 1, and the high bits count the buffers that were evicted from that slot. It is
// not a pointer, so that the garbage collector need not scan millions of sessions, and
// so that a buffer can be evicted without finding its session.
type bufferID uint32

const (
	slotBits       = 19
	bufferOverhead = 128
	// maxBudget leaves a slot for every buffer.
	maxBudget = bufferOverhead << (slotBits - 1)
)

func (id bufferID) slot() int { return int(id&(1<<slotBits-1)) - 1 }

// buffers keeps a Parser's buffers within a budget, by evicting those that have
// waited longest. In a long capture, those are messages whose rest was never captured.
type buffers struct {
	slots        []*buffer
	free         []bufferID
	byAge        list.List
	budget, used int
	// lost counts the evicted messages whose direction went on. The others could not have been finished anyway.
	lost uint64
}

// get returns nil if id is 0, or if its buffer was evicted.
func (all *buffers) get(id bufferID) *buffer {
	if id == 0 || all.slots[id.slot()].id != id {
		return nil
	}
	return all.slots[id.slot()]
}

// checkEvicted is called when a direction has more to read. If its buffer was
// evicted, it counts the loss, clears the ID and reports true.
func (all *buffers) checkEvicted(id *bufferID) bool {
	if *id == 0 || all.get(*id) != nil {
		return false
	}
	*id = 0
	all.lost++
	return true
}

// need returns the buffer that *id names. If there is none, it sets *id to an empty one.
func (all *buffers) need(id *bufferID) *buffer {
	if b := all.get(*id); b != nil {
		return b
	}
	if last := len(all.free) - 1; last >= 0 {
		*id = all.free[last]
		all.free = all.free[:last]
	} else {
		all.slots = append(all.slots, new(buffer))
		*id = bufferID(len(all.slots))
	}
	b := all.slots[id.slot()]
	b.id = *id
	return b
}

// release frees the buffer that *id names, if any, and clears *id.
func (all *buffers) release(id *bufferID) {
	if b := all.get(*id); b != nil {
		all.freeSlot(b, *id)
	}
	*id = 0
}

// freeSlot empties a buffer. The next one in its slot gets the ID next.
func (all *buffers) freeSlot(b *buffer, next bufferID) {
	// A few small buffers keep their memory for reuse.
	const maxSpare, maxSpareSize = 64, 4 << 10
	all.used -= b.charged
	all.free = append(all.free, next)
	if b.age != nil {
		all.byAge.Remove(b.age)
	}
	if len(all.free) <= maxSpare && cap(b.data) <= maxSpareSize {
		*b = buffer{data: b.data[:0], parts: b.parts[:0], messageID: b.messageID[:0]}
	} else {
		*b = buffer{}
	}
}

// charge accounts for a buffer's present size, and evicts the oldest buffers until all fit.
func (all *buffers) charge(id bufferID) {
	const partSize, http2Size = 12, 96
	b := all.get(id)
	if b == nil {
		return
	}
	size := bufferOverhead + cap(b.data) + cap(b.messageID) + partSize*cap(b.parts)
	if b.http2 != nil {
		size += http2Size
	}
	all.used += size - b.charged
	b.charged = size
	if b.age == nil {
		b.age = all.byAge.PushBack(b)
	}
	all.byAge.MoveToBack(b.age)
	for all.used > all.budget {
		oldest := all.byAge.Front().Value.(*buffer)
		all.freeSlot(oldest, oldest.id+1<<slotBits)
	}
}
