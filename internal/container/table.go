package container

import (
	"iter"
)

// This file is a hash table for state that comes and goes, such as the buckets
// that a writer holds. What is kept for every session is in package session.
//
// It differs from a Go map in what the hot path needs: the caller brings the
// hash, which the pipeline computes once for all stages; every element has a
// small, stable ID; and growing never copies an element, so memory does not
// spike. A table is for one goroutine at a time.

// An ID names an element until it is deleted. In a table that has seen no
// deletion, IDs count from 0 in order of insertion.
type ID uint32

const (
	pageBits     = 9
	pageSize     = 1 << pageBits
	initialSlots = 1 << 10
)

type element[K comparable, V any] struct {
	value V // first, so that its start is aligned as the element is
	key   K
}

// slot is a place in the open-addressed index. The zero slot is empty.
type slot struct {
	hash   uint32
	idPlus uint32 // ID + 1
}

// A Table maps keys, compared in full, to values. The zero Table is empty.
type Table[K comparable, V any] struct {
	slots []slot
	pages []*[pageSize]element[K, V]
	free  []ID
	used  int // IDs ever handed out
	// warmth only keeps the compiler from dropping loads that fill the cache.
	warmth uint32
}

// Len returns the number of elements.
func (t *Table[K, V]) Len() int { return t.used - len(t.free) }

// Key returns an element's key. The pointer is valid until it is deleted.
func (t *Table[K, V]) Key(id ID) *K { return &t.element(id).key }

// Value returns an element's value. The pointer is valid until it is deleted.
func (t *Table[K, V]) Value(id ID) *V { return &t.element(id).value }

func (t *Table[K, V]) element(id ID) *element[K, V] {
	return &t.pages[id>>pageBits][id%pageSize]
}

// Find returns the element with this key, if there is one.
func (t *Table[K, V]) Find(key *K, hash uint32) (id ID, found bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	mask := uint32(len(t.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		s := t.slots[at]
		if s.idPlus == 0 {
			return 0, false
		}
		if s.hash == hash && t.element(ID(s.idPlus-1)).key == *key {
			return ID(s.idPlus - 1), true
		}
	}
}

// Likely sets, for each hash, the value of the first element that has it, or nil.
// It reads only the index, and in such a way that the cache misses overlap.
func (t *Table[K, V]) Likely(hashes []uint32, values []*V) {
	values = values[:len(hashes)]
	if len(t.slots) == 0 {
		clear(values)
		return
	}
	mask := uint32(len(t.slots) - 1)
	for _, hash := range hashes {
		t.warmth += t.slots[hash&mask].hash
	}
	for i, hash := range hashes {
		at := hash & mask
		for t.slots[at].hash != hash && t.slots[at].idPlus != 0 {
			at = (at + 1) & mask
		}
		values[i] = nil
		if t.slots[at].idPlus != 0 {
			values[i] = t.Value(ID(t.slots[at].idPlus - 1))
		}
	}
}

// Insert returns the element with this key, adding it with a zero value if
// there is none.
func (t *Table[K, V]) Insert(key *K, hash uint32) (id ID, added bool) {
	if id, found := t.Find(key, hash); found {
		return id, false
	}
	if 2*t.Len() >= len(t.slots) {
		t.grow()
	}
	id = t.allocate()
	t.element(id).key = *key
	t.place(slot{hash, uint32(id) + 1})
	return id, true
}

// Delete removes an element, given the hash that it was inserted with.
func (t *Table[K, V]) Delete(id ID, hash uint32) {
	mask := uint32(len(t.slots) - 1)
	hole := hash & mask
	for t.slots[hole].idPlus != uint32(id)+1 {
		hole = (hole + 1) & mask
	}
	// Moving later slots back leaves no tombstone to slow an endless stream.
	for at := (hole + 1) & mask; t.slots[at].idPlus != 0; at = (at + 1) & mask {
		if home := t.slots[at].hash; (at-home)&mask >= (at-hole)&mask {
			t.slots[hole], hole = t.slots[at], at
		}
	}
	t.slots[hole] = slot{}
	*t.element(id) = element[K, V]{}
	t.free = append(t.free, id)
}

// All yields every element in no fixed order. The table must not change meanwhile.
func (t *Table[K, V]) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, s := range t.slots {
			if s.idPlus != 0 && !yield(ID(s.idPlus-1)) {
				return
			}
		}
	}
}

func (t *Table[K, V]) allocate() ID {
	if last := len(t.free) - 1; last >= 0 {
		id := t.free[last]
		t.free = t.free[:last]
		return id
	}
	if t.used == len(t.pages)*pageSize {
		t.pages = append(t.pages, new([pageSize]element[K, V]))
	}
	t.used++
	return ID(t.used - 1)
}

func (t *Table[K, V]) place(s slot) {
	mask := uint32(len(t.slots) - 1)
	at := s.hash & mask
	for t.slots[at].idPlus != 0 {
		at = (at + 1) & mask
	}
	t.slots[at] = s
}

func (t *Table[K, V]) grow() {
	old := t.slots
	t.slots = make([]slot, max(initialSlots, 2*len(old)))
	for _, s := range old {
		if s.idPlus != 0 {
			t.place(s)
		}
	}
}
