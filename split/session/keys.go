package session

// A slot is a place in the open-addressed index. The zero slot is empty.
type slot struct {
	hash       uint32
	rowPlusOne Row
}

// keyTable gives each key a row. Keys are compared in full.
type keyTable struct {
	slots       []slot
	short       Column[ShortKey]
	long        Column[Key]
	rows, longs Row
}

func (t *keyTable) key(row Row) Key {
	short := *t.short.Known(row)
	if short.IsLong() {
		return *t.long.At(Row(short.Place()))
	}
	return short.Key()
}

// holds reports whether a row has this key. It reads key only if short is not all of it.
func (t *keyTable) holds(row Row, short ShortKey, key *Key) bool {
	stored := t.short.Known(row)
	if !short.IsLong() {
		return *stored == short
	}
	return stored.IsLong() && t.long.At(Row(stored.Place())).Equal(key)
}

// find returns the key's slot, or the empty one where it belongs.
func (t *keyTable) find(short ShortKey, key *Key, hash uint32) *slot {
	mask := uint32(len(t.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if s := &t.slots[at]; s.rowPlusOne == 0 || s.hash == hash && t.holds(s.rowPlusOne-1, short, key) {
			return s
		}
	}
}

func (t *keyTable) lookUp(key *Key) (row Row, found bool) {
	if t.rows == 0 {
		return 0, false
	}
	rowPlusOne := t.find(key.Shorten(), key, key.Hash()).rowPlusOne
	return rowPlusOne - 1, rowPlusOne != 0
}

// guess returns the row of a short key if that is in its first slot, as most are.
func (t *keyTable) guess(short ShortKey, hash uint32) (row Row, right bool) {
	s := t.slots[hash&uint32(len(t.slots)-1)]
	return s.rowPlusOne - 1, s.rowPlusOne != 0 && *t.short.Known(s.rowPlusOne - 1) == short
}

func (t *keyTable) insert(short ShortKey, key *Key, hash uint32) Row {
	// A small table is kept emptier, since each further slot is a mispredicted branch.
	const small = 1 << 17
	if 8*int(t.rows) >= 5*len(t.slots) || len(t.slots) < small && 4*int(t.rows) >= len(t.slots) {
		t.grow()
	}
	s := t.find(short, key, hash)
	if s.rowPlusOne == 0 {
		if short.IsLong() {
			*t.long.At(t.longs), short = *key, LongKeyAt(int(t.longs))
			t.longs++
		}
		*t.short.At(t.rows) = short
		t.rows++
		*s = slot{hash, t.rows}
	}
	return s.rowPlusOne - 1
}

func (t *keyTable) grow() {
	const firstSlots = 1 << 9
	old := t.slots
	t.slots = make([]slot, max(firstSlots, 2*len(old)))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.rowPlusOne == 0 {
			continue
		}
		at := s.hash & mask
		for t.slots[at].rowPlusOne != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = s
	}
}

// expect asks for what insert will most likely need for some probes. These loads do
// not depend on each other, so their cache misses overlap.
func (t *keyTable) expect(probes []probe) {
	if len(t.slots) == 0 {
		return
	}
	var rows [lookahead]Row
	for i := range probes {
		rows[i] = max(t.slots[probes[i].hash&uint32(len(t.slots)-1)].rowPlusOne, 1) - 1
	}
	t.short.expect(rows[:len(probes)])
}
