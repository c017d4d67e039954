package session

import (
	"github.com/capsplit/capsplit/internal/container"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A keyTable gives each key a row. It is not a container.Table for two reasons: it
// stores most keys in 16 bytes instead of 56, and other goroutines may read the keys
// of its rows while it grows.
//
// Its methods take a key as a ShortKey and a *Key, and read the latter only if the former IsLong.
type keyTable struct {
	index container.Index
	// short has each row's key, or its position in long.
	short         Column[ShortKey]
	long          Column[Key]
	rows          container.IDPool
	longPositions container.IDPool
}

// rowLimit returns the lowest row that has never been used.
func (t *keyTable) rowLimit() Row { return Row(t.rows.Limit()) }

func (t *keyTable) key(row Row) Key {
	short := *t.short.Known(row)
	if short.IsLong() {
		return *t.long.At(Row(short.Position()))
	}
	return short.Key()
}

func (t *keyTable) hasKey(row Row, short ShortKey, key *Key) bool {
	stored := t.short.Known(row)
	if !short.IsLong() {
		return *stored == short
	}
	return stored.IsLong() && t.long.At(Row(stored.Position())).Equal(key)
}

func (t *keyTable) find(short ShortKey, key *Key, hash uint32) (row Row, found bool) {
	for id := range t.index.Candidates(hash) {
		if t.hasKey(Row(id), short, key) {
			return Row(id), true
		}
	}
	return 0, false
}

func (t *keyTable) findKey(key *Key) (row Row, found bool) {
	return t.find(key.Shorten(), key, key.Hash())
}

// insert returns a key's row, and adds one if there is none.
func (t *keyTable) insert(short ShortKey, key *Key, hash uint32) Row {
	if row, found := t.find(short, key, hash); found {
		return row
	}
	if short.IsLong() {
		position := t.longPositions.Take()
		*t.long.At(Row(position)) = *key
		short = LongKeyAt(int(position))
	}
	id := t.rows.Take()
	*t.short.At(Row(id)) = short
	t.index.Add(id, hash)
	return Row(id)
}

func (t *keyTable) insertKey(key *Key) Row { return t.insert(key.Shorten(), key, key.Hash()) }

// remove frees a row for another key.
func (t *keyTable) remove(row Row) {
	key := t.key(row)
	t.index.Remove(container.ID(row), key.Hash())
	t.rows.Free(container.ID(row))
	if short := t.short.Known(row); short.IsLong() {
		t.longPositions.Free(container.ID(short.Position()))
	}
}

// prefetch loads what some lookups will most likely compare. The loads do not depend
// on each other, so their cache misses overlap.
func (t *keyTable) prefetch(lookups []lookup) {
	if t.index.Len() == 0 {
		return
	}
	var rows [prefetchRows]Row
	for i := range lookups {
		id, _ := t.index.Home(lookups[i].hash)
		rows[i] = Row(id) // that of an empty slot is out of range, and is ignored
	}
	t.short.prefetch(rows[:len(lookups)])
}

// A Numberer numbers sessions from 0, in the order in which it meets them. It is the
// tracker's table alone, for callers that have flows and no batches. The zero Numberer is empty.
type Numberer struct{ keys keyTable }

// Number returns the number of the session that has a flow in either direction.
func (n *Numberer) Number(flow *dissect.Flow) (number Row, added bool) {
	var key Key
	key.Flow.SetSession(flow)
	next := n.keys.rowLimit()
	number = n.keys.insertKey(&key)
	return number, number == next
}

// Find is like Number, but adds no session.
func (n *Numberer) Find(flow *dissect.Flow) (number Row, found bool) {
	var key Key
	key.Flow.SetSession(flow)
	return n.keys.findKey(&key)
}

// Flow returns the Flow.Session of the session with a number.
func (n *Numberer) Flow(number Row) dissect.Flow { return n.keys.key(number).Flow }

// Len returns the number of sessions.
func (n *Numberer) Len() int { return n.keys.index.Len() }
