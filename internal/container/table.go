package container

import "iter"

const (
	pageBits = 9
	pageSize = 1 << pageBits
)

// A Table maps keys to values. It differs from a Go map in three ways. The caller
// supplies the hash, which the pipeline computes once for all stages. Each element
// has an ID. Elements are stored in pages and never move, so growth causes no spike
// in memory.
type Table[K comparable, V any] struct {
	index Index
	ids   IDPool
	pages []*[pageSize]element[K, V]
	// prefetched only keeps the compiler from dropping the loads that fill the cache.
	prefetched ID
}

type element[K comparable, V any] struct {
	value V // first, so that it is aligned as the element is
	key   K
}

// Len returns the number of elements.
func (t *Table[K, V]) Len() int { return t.index.Len() }

// Key returns an element's key. The pointer is valid until the element is deleted.
func (t *Table[K, V]) Key(id ID) *K { return &t.element(id).key }

// Value returns an element's value. The pointer is valid until the element is deleted.
func (t *Table[K, V]) Value(id ID) *V { return &t.element(id).value }

func (t *Table[K, V]) element(id ID) *element[K, V] {
	return &t.pages[id>>pageBits][id%pageSize]
}

// Find returns the element with this key, if there is one.
func (t *Table[K, V]) Find(key *K, hash uint32) (id ID, found bool) {
	for id := range t.index.Candidates(hash) {
		if t.element(id).key == *key {
			return id, true
		}
	}
	return 0, false
}

// Likely sets values[i] to the value of the first element that has hashes[i], or to nil.
// It compares no keys. It loads the slots of all hashes first, so that their cache misses overlap.
func (t *Table[K, V]) Likely(hashes []uint32, values []*V) {
	values = values[:len(hashes)]
	if t.Len() == 0 {
		clear(values)
		return
	}
	index := t.index // a copy stays in registers
	var loaded ID
	for _, hash := range hashes {
		id, _ := index.Home(hash)
		loaded += id
	}
	t.prefetched = loaded
	for i, hash := range hashes {
		var value *V
		if id, found := index.first(hash); found {
			value = t.Value(id)
		}
		values[i] = value
	}
}

// Insert returns the element with this key. If there is none, it adds one with a zero value.
func (t *Table[K, V]) Insert(key *K, hash uint32) (id ID, added bool) {
	if id, found := t.Find(key, hash); found {
		return id, false
	}
	id = t.ids.Take()
	if int(id>>pageBits) == len(t.pages) {
		t.pages = append(t.pages, new([pageSize]element[K, V]))
	}
	t.element(id).key = *key
	t.index.Add(id, hash)
	return id, true
}

// Delete removes an element, given the hash that it was inserted with.
func (t *Table[K, V]) Delete(id ID, hash uint32) {
	t.index.Remove(id, hash)
	*t.element(id) = element[K, V]{}
	t.ids.Free(id)
}

// All yields every element in no fixed order. The table must not change meanwhile.
func (t *Table[K, V]) All() iter.Seq[ID] { return t.index.All() }
