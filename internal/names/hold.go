package names

import "slices"

// A hold keeps the parts of one unfinished message.
type hold struct {
	data []byte
	// parts says where data belongs, for a message whose parts come in any order.
	parts []part
	// owner tells the message from the next: a QUIC connection ID, a DTLS
	// message's number and size, or the host in an HTTP request's target.
	owner   []byte
	charged int
}

// A part is data[at:at+size], which lies at offset in its message.
type part struct{ offset, at, size uint32 }

// A holdID names a hold, or none if it is 0. It is not a pointer, so that the
// state of millions of sessions is nothing to the garbage collector, and so that
// the hold can be dropped without it.
type holdID uint32

// holds keeps the holds within a budget, by dropping the oldest.
type holds struct {
	byID           map[holdID]*hold
	oldest, newest holdID
	budget, used   int
	spare          []*hold
	abandoned      uint64
}

// get returns nil if there is no such hold, or no longer.
func (hs *holds) get(id holdID) *hold {
	if id == 0 {
		return nil
	}
	return hs.byID[id]
}

// need returns the hold that id names, or an empty one that it then names.
func (hs *holds) need(id *holdID) *hold {
	if h := hs.get(*id); h != nil {
		return h
	}
	if hs.byID == nil {
		hs.byID = map[holdID]*hold{}
	}
	var h *hold
	if last := len(hs.spare) - 1; last >= 0 {
		h, hs.spare = hs.spare[last], hs.spare[:last]
	} else {
		h = new(hold)
	}
	hs.newest = max(hs.newest+1, 1)
	*id, hs.byID[hs.newest] = hs.newest, h
	return h
}

func (hs *holds) release(id *holdID) {
	const maxSpare, maxSpareSize = 8, 4 << 10
	if h := hs.get(*id); h != nil {
		delete(hs.byID, *id)
		hs.used -= h.charged
		if len(hs.spare) < maxSpare && cap(h.data) <= maxSpareSize {
			*h = hold{data: h.data[:0], parts: h.parts[:0], owner: h.owner[:0]}
			hs.spare = append(hs.spare, h)
		}
	}
	*id = 0
}

// charge accounts for what a hold has come to keep, and drops holds until all fit.
func (hs *holds) charge(id holdID) {
	const overhead, partSize = 160, 12
	h := hs.get(id)
	if h == nil {
		return
	}
	size := overhead + len(h.data) + len(h.owner) + partSize*len(h.parts)
	hs.used, h.charged = hs.used+size-h.charged, size
	for ; hs.used > hs.budget; hs.oldest++ {
		if oldest := hs.oldest; hs.get(oldest) != nil {
			hs.release(&oldest)
			hs.abandoned++
		}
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
