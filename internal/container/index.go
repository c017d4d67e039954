package container

import (
	"iter"

	"github.com/capsplit/capsplit/internal/memory"
)

// An Index is an open-addressed hash table of IDs, with linear probing. It stores
// 32 bits of each hash and no key, so its owner compares the keys of the candidates.
type Index struct {
	slots []slot // its length is 0 or a power of two
	count int
}

// A slot holds one ID. The zero slot is empty.
type slot struct {
	hash      uint32
	idPlusOne ID
}

// Len returns the number of IDs.
func (x *Index) Len() int { return x.count }

func (x *Index) mask() uint32 { return uint32(len(x.slots) - 1) }

// Candidates yields the IDs that were added with a hash.
func (x *Index) Candidates(hash uint32) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		if x.count == 0 {
			return
		}
		mask := x.mask()
		for at := hash & mask; x.slots[at].idPlusOne != 0; at = (at + 1) & mask {
			if x.slots[at].hash == hash && !yield(x.slots[at].idPlusOne-1) {
				return
			}
		}
	}
}

// Home returns the ID in the slot where the search for a hash begins. It is usually
// the one that is wanted, but it may have another hash. The index must not be empty.
func (x *Index) Home(hash uint32) (id ID, occupied bool) {
	idPlusOne := x.slots[hash&x.mask()].idPlusOne
	return idPlusOne - 1, idPlusOne != 0
}

// first returns the first of the Candidates. The index must not be empty.
func (x *Index) first(hash uint32) (id ID, found bool) {
	mask := x.mask()
	at := hash & mask
	for x.slots[at].hash != hash && x.slots[at].idPlusOne != 0 {
		at = (at + 1) & mask
	}
	return x.slots[at].idPlusOne - 1, x.slots[at].idPlusOne != 0
}

// Add adds an ID that is not in the index.
func (x *Index) Add(id ID, hash uint32) {
	if x.isFull() {
		x.grow()
	}
	x.place(slot{hash, id + 1})
	x.count++
}

// Remove removes an ID, given the hash that it was added with.
func (x *Index) Remove(id ID, hash uint32) {
	mask := x.mask()
	hole := hash & mask
	for x.slots[hole].idPlusOne != id+1 {
		hole = (hole + 1) & mask
	}
	// Later slots move back into the hole, since tombstones would pile up on an endless stream.
	for at := (hole + 1) & mask; x.slots[at].idPlusOne != 0; at = (at + 1) & mask {
		if home := x.slots[at].hash; (at-home)&mask >= (at-hole)&mask {
			x.slots[hole] = x.slots[at]
			hole = at
		}
	}
	x.slots[hole] = slot{}
	x.count--
}

// All yields every ID in no fixed order. The index must not change meanwhile.
func (x *Index) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, s := range x.slots {
			if s.idPlusOne != 0 && !yield(s.idPlusOne-1) {
				return
			}
		}
	}
}

// isFull keeps a small index emptier than a large one. Each further slot that a search
// reads costs a mispredicted branch, and only in a large index does memory matter more.
func (x *Index) isFull() bool {
	const largeSlots = 1 << 17
	if len(x.slots) < largeSlots {
		return 4*x.count >= len(x.slots)
	}
	return 8*x.count >= 5*len(x.slots)
}

func (x *Index) place(s slot) {
	mask := x.mask()
	at := s.hash & mask
	for x.slots[at].idPlusOne != 0 {
		at = (at + 1) & mask
	}
	x.slots[at] = s
}

func (x *Index) grow() {
	const initialSlots = 1 << 9
	old := x.slots
	x.slots = memory.Zeroed[slot](max(initialSlots, 2*len(old)))
	for _, s := range old {
		if s.idPlusOne != 0 {
			x.place(s)
		}
	}
}
