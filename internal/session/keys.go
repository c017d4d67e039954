package session

import (
	"encoding/binary"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
)

// A shortKey holds the commonest kind of key, an IPv4 flow, in 16 bytes instead of 56:
//
//	addresses   source (32) │ destination (32)
//	rest        ports (32) │ protocol (8) │ kind of port (2) │ generation (21) │ 0
//
// For any other key, rest is isLong and addresses is its place among the long ones.
type shortKey struct{ addresses, rest uint64 }

const (
	isLong             = 1 << 63
	maxShortGeneration = 1<<21 - 1
)

func shorten(key *bucket.Key) shortKey {
	le, f := binary.LittleEndian, &key.Flow
	src, dst := le.Uint64(f.Src[:]), le.Uint64(f.Dst[:])
	spare := (src|dst)>>32 | le.Uint64(f.Src[8:]) | le.Uint64(f.Dst[8:]) | uint64(f.Version^4) | uint64(f.Ports>>2) |
		uint64(key.VLAN[0]|key.VLAN[1]) | uint64(key.VNI|key.Interface|key.Generation&^maxShortGeneration)
	if spare != 0 {
		return shortKey{rest: isLong}
	}
	return shortKey{
		src | dst<<32,
		uint64(f.SrcPort) | uint64(f.DstPort)<<16 | uint64(f.Protocol)<<32 | uint64(f.Ports)<<40 | uint64(key.Generation)<<42,
	}
}

func (s shortKey) lengthen() (key bucket.Key) {
	f := &key.Flow
	binary.LittleEndian.PutUint32(f.Src[:], uint32(s.addresses))
	binary.LittleEndian.PutUint32(f.Dst[:], uint32(s.addresses>>32))
	f.SrcPort, f.DstPort, f.Version, f.Protocol = uint16(s.rest), uint16(s.rest>>16), 4, uint8(s.rest>>32)
	f.Ports, key.Generation = dissect.PortKind(s.rest>>40&3), uint32(s.rest>>42)
	return key
}

// A slot is a place in the open-addressed index. The zero slot is empty.
type slot struct {
	hash       uint32
	rowPlusOne Row
}

// keyTable gives each key a row. Keys are compared in full.
type keyTable struct {
	slots       []slot
	short       Column[shortKey]
	long        Column[bucket.Key]
	rows, longs Row
}

func (t *keyTable) key(row Row) bucket.Key {
	short := *t.short.At(row)
	if short.rest == isLong {
		return *t.long.At(Row(short.addresses))
	}
	return short.lengthen()
}

// holds reports whether a row has this key. It reads key only if short is not all of it.
func (t *keyTable) holds(row Row, short shortKey, key *bucket.Key) bool {
	stored := t.short.At(row)
	if short.rest != isLong {
		return *stored == short
	}
	return stored.rest == isLong && t.long.At(Row(stored.addresses)).Equal(key)
}

// find returns the key's slot, or the empty one where it belongs.
func (t *keyTable) find(short shortKey, key *bucket.Key, hash uint32) *slot {
	mask := uint32(len(t.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if s := &t.slots[at]; s.rowPlusOne == 0 || s.hash == hash && t.holds(s.rowPlusOne-1, short, key) {
			return s
		}
	}
}

func (t *keyTable) insert(short shortKey, key *bucket.Key, hash uint32) Row {
	if 8*int(t.rows) >= 5*len(t.slots) {
		t.grow()
	}
	s := t.find(short, key, hash)
	if s.rowPlusOne == 0 {
		if short.rest == isLong {
			*t.long.At(t.longs), short.addresses = *key, uint64(t.longs)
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

// warm loads what insert will most likely need for some probes. These loads do
// not depend on each other, so their cache misses overlap. The sum only keeps
// the compiler from dropping them.
func (t *keyTable) warm(probes []probe) (sum uint64) {
	if len(t.slots) == 0 {
		return 0
	}
	var rows [lookahead]Row
	for i := range probes {
		rows[i] = t.slots[probes[i].hash&uint32(len(t.slots)-1)].rowPlusOne
	}
	for _, row := range rows[:len(probes)] {
		sum += t.short.At(max(row, 1) - 1).rest
	}
	return sum
}

// lookahead is how many probes warm takes at a time.
const lookahead = 32
