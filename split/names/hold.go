package names

import (
	"container/list"
	"slices"
)

// A hold keeps the parts of one unfinished message.
type hold struct {
	data []byte
	// parts says where data belongs, for a message whose parts come in any order.
	parts []part
	// owner tells the message from the next: a QUIC connection ID, a DTLS
	// message's number and size, or the host in an HTTP request's target.
	owner   []byte
	charged int
	// age is its place in holds.byAge, once it has been charged.
	age *list.Element
	// id is 0 in a free slot.
	id holdID
}

// A part is data[at:at+size], which lies at offset in its message.
type part struct{ offset, at, size uint32 }

// A holdID names a hold, or none if it is 0: its slot from 1, and above that the
// number of holds that were abandoned there before. It is not a pointer, so that the
// state of millions of sessions is nothing to the garbage collector, and so that
// the hold can be dropped without it.
type holdID uint32

const (
	slotBits     = 19
	holdOverhead = 128
	// maxBudget leaves a slot for every hold.
	maxBudget = holdOverhead << (slotBits - 1)
)

func (id holdID) slot() int { return int(id&(1<<slotBits-1)) - 1 }

// holds keeps the holds within a budget, by abandoning those that have waited
// longest. In a long capture, those are messages whose rest was never captured.
type holds struct {
	slots        []*hold
	free         []holdID
	byAge        list.List
	budget, used int
	// lost counts the abandoned messages whose direction went on.
	lost uint64
}

// get returns nil if there is no such hold, or no longer.
func (hs *holds) get(id holdID) *hold {
	if id == 0 || hs.slots[id.slot()].id != id {
		return nil
	}
	return hs.slots[id.slot()]
}

// isLost is for a direction that has more to read. It counts and forgets a hold that was abandoned.
func (hs *holds) isLost(id *holdID) bool {
	if *id == 0 || hs.get(*id) != nil {
		return false
	}
	*id = 0
	hs.lost++
	return true
}

// need returns the hold that id names, or an empty one that it then names.
func (hs *holds) need(id *holdID) *hold {
	if h := hs.get(*id); h != nil {
		return h
	}
	if last := len(hs.free) - 1; last >= 0 {
		*id, hs.free = hs.free[last], hs.free[:last]
	} else {
		hs.slots = append(hs.slots, new(hold))
		*id = holdID(len(hs.slots))
	}
	h := hs.slots[id.slot()]
	h.id = *id
	return h
}

func (hs *holds) release(id *holdID) {
	if h := hs.get(*id); h != nil {
		hs.empty(h, *id)
	}
	*id = 0
}

// empty frees a hold's slot, which the next hold gets under this ID.
func (hs *holds) empty(h *hold, next holdID) {
	const maxSpare, maxSpareSize = 64, 4 << 10
	hs.used, hs.free = hs.used-h.charged, append(hs.free, next)
	if h.age != nil {
		hs.byAge.Remove(h.age)
		h.age = nil
	}
	if len(hs.free) <= maxSpare && cap(h.data) <= maxSpareSize {
		h.id, h.charged, h.data, h.parts, h.owner = 0, 0, h.data[:0], h.parts[:0], h.owner[:0]
	} else {
		*h = hold{}
	}
}

// charge accounts for what a hold has come to keep, and abandons holds until all fit.
func (hs *holds) charge(id holdID) {
	const partSize = 12
	h := hs.get(id)
	if h == nil {
		return
	}
	size := holdOverhead + cap(h.data) + cap(h.owner) + partSize*cap(h.parts)
	hs.used, h.charged = hs.used+size-h.charged, size
	if h.age == nil {
		h.age = hs.byAge.PushBack(h)
	}
	hs.byAge.MoveToBack(h.age)
	for hs.used > hs.budget {
		oldest := hs.byAge.Front().Value.(*hold)
		hs.empty(oldest, oldest.id+1<<slotBits)
	}
}

// place adds a part of the message, unless it brings nothing new or the message is too large.
func (h *hold) place(offset int, data []byte) {
	const maxParts = 1024
	end := offset + len(data)
	if len(data) == 0 || end > maxHello || len(h.data)+len(data) > 2*maxHello || len(h.parts) == maxParts {
		return
	}
	i := len(h.parts)
	for i > 0 && int(h.parts[i-1].offset) > offset {
		i--
	}
	if i > 0 && int(h.parts[i-1].offset+h.parts[i-1].size) >= end {
		return
	}
	h.parts = slices.Insert(h.parts, i, part{uint32(offset), uint32(len(h.data)), uint32(len(data))})
	h.data = append(h.data, data...)
}

// beginning writes the message to dst, up to its first hole.
func (h *hold) beginning(dst []byte) []byte {
	dst = dst[:0]
	for _, p := range h.parts {
		repeated := len(dst) - int(p.offset)
		if repeated < 0 {
			break
		}
		if repeated < int(p.size) {
			dst = append(dst, h.data[int(p.at)+repeated:p.at+p.size]...)
		}
	}
	return dst
}
